"""The parts of `python -m mxnet.convert`."""


class ConversionError(Exception):
    """A reason to stop, worded for the user."""
