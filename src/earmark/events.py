"""Sound events."""

from dataclasses import dataclass

Seconds = float


@dataclass(frozen=True, order=True, slots=True)
class Event:
    """One sound of one class. Times count from the start of the recording."""

    onset: Seconds
    offset: Seconds
    label: str
    score: float = 1.0
