"""The errors of the layers above the drivers."""

from formwatch_drivers.errors import FormwatchError

__all__ = [
    "ConflictError",
    "FormwatchError",
    "ModelError",
    "NotFoundError",
    "StorageError",
    "UnavailableError",
    "UsageError",
]


class UsageError(FormwatchError):
    """The options or the configuration are wrong."""


class ModelError(FormwatchError):
    """A model cannot be learnt, cannot be read, or does not suit the frames given to it."""


class NotFoundError(FormwatchError):
    """There is no such camera, alarm, model or recording. Nothing has changed."""


class ConflictError(FormwatchError):
    """The request is valid, but not in the present state. Nothing has changed."""


class StorageError(FormwatchError):
    """The data folder cannot be read or written."""


class UnavailableError(FormwatchError):
    """What was asked for is not known, or not possible, just now."""
