"""The error that a build step reports without a traceback."""

# `./feedstock build` finds the cause of a failed build in its log by this marker.
LOG_MARKER = "repack error: "


class RepackError(Exception):
    """A build step cannot go on; the message names the cause."""
