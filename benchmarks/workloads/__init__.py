"""What runs in a contender. Each `bind` returns a call that gives a list of finished arrays."""
