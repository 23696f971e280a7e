"""The error that the command reports without a traceback."""


class FeedstockError(Exception):
    """The command cannot go on; the message names the cause."""
