"""The errors that users are meant to read. Every way in shows them without a traceback."""

OUT_OF_MEMORY = "Out of memory. Crop or bin the images."


class InputError(ValueError):
    """The input cannot be used. The message says why, and what to do."""


class EditError(InputError):
    """An edit is impossible, and none of it was applied."""


class Cancelled(Exception):
    """Raised by a progress callback to stop long work."""
