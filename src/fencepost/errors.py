"""Errors that the user can act on."""


class UsageError(Exception):
    """Bad input or a missing prerequisite. The message is complete and is shown without a traceback."""


class NothingToCheck(UsageError):
    """There is no source, or no such entry."""
