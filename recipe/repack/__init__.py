"""The recipe's build steps, shared by all platforms."""
