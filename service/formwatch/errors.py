"""The errors of the layers above the drivers."""

from formwatch_drivers.errors import FormwatchError

__all__ = ["FormwatchError", "ModelError", "UsageError"]


class UsageError(FormwatchError):
    """The options or the configuration are wrong."""


class ModelError(FormwatchError):
    """A model cannot be learnt, cannot be read, or does not suit the frames given to it."""
