"""Reading users' data as it is, and saving without losing the earlier file."""
