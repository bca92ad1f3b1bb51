"""The error that users are meant to read."""


class UserError(Exception):
    """A mistake in a command, setting or file. The message is one line and quotes no record."""
