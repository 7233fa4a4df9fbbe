"""Errors that a user can correct. Each message is one line: what was wrong and what to do."""


class FormwatchError(Exception):
    """Something in the user's input or equipment is wrong; shown without a traceback."""


class ImageError(FormwatchError):
    """An image is missing, damaged, too large or of a kind that cannot be read correctly."""


class CameraError(FormwatchError):
    """A camera is not delivering frames."""


class WaitingForTriggerError(CameraError):
    """A camera that the machine triggers still answers, but no trigger comes."""
