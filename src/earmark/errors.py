"""The one exception that users are meant to see."""


class EarmarkError(Exception):
    """A fault that the user can mend. Its message is one line that names the file and the cause."""
