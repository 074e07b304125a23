"""The one error that users see."""


class CheckError(Exception):
    """The check could not be made. The message names the cause, and the exit code is 2."""
