"""The helpers, where converters written for the wheel look for them."""

from . import *  # noqa: F403
