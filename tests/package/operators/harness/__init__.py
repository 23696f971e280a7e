"""Runs every check on every row."""
