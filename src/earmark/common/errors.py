"""The exception for faults that users can mend, and helpers that word its message."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class EarmarkError(Exception):
    """A fault that the user can mend. Its message is one line that names the file and the cause."""


class PartlyRead(EarmarkError):
    """Some of the input is damaged or unreadable. `result` is what the call made of the rest, if anything."""

    def __init__(
        self,
        message: str,
        result: Any = None,
        faults: Sequence[str] = (),
        holes: Sequence[tuple[float, float]] = (),
    ) -> None:
        super().__init__(message)
        self.result, self.faults = result, list(faults) or [message]  # There is one line for each file.
        self.holes = holes  # These spans of one file, in seconds, were filled with silence.


@contextmanager
def error_context(source: object, *causes: type[Exception]) -> Iterator[None]:
    """Report an OSError, or one of `causes`, as "SOURCE: cause"."""
    caught: tuple[type[Exception], ...] = (OSError, *causes)
    try:
        yield
    except caught as error:
        cause = (error.strerror or str(error)).lower() if isinstance(error, OSError) else error
        raise EarmarkError(printable(f"{source}: {cause}")) from error


def printable(text: str) -> str:
    """Escape every character that would break a line or control a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
