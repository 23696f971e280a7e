"""Results that MXNet's Python code got wrong, and valid calls that it failed."""
