"""Why the service will not do what was asked. Nothing has changed when one is raised."""

from formwatch.errors import FormwatchError


class NotFoundError(FormwatchError):
    """There is no such camera, alarm, model or recording."""


class ConflictError(FormwatchError):
    """The request is sound, but not in the state that things are in."""
