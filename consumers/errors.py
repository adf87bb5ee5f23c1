"""The error that commands show as one line, without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message says what to change."""
