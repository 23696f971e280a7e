"""The `./feedstock` command."""
