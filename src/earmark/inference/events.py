"""Sound events, and the post-processing that makes them from frame-level scores."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from earmark.common.arrays import Floats

Seconds = float

SUSTAIN = 0.6  # an event lasts while its score stays above this share of the threshold
BRIDGED_PAUSE: Seconds = 0.5
# A tap or a vacuum cleaner does not stop whenever its score dips, or another sound covers it.
STEADY_PAUSE: Seconds = 10.0


@dataclass(frozen=True, order=True, slots=True)
class Event:
    """One sound of one class. Times count from the start of the recording."""

    onset: Seconds
    offset: Seconds
    label: str
    score: float = 1.0


def window_events(
    scores: Floats, thresholds: Floats, labels: Sequence[str], *, start: Seconds, step: Seconds, end: Seconds
) -> list[Event]:
    """Finds the events in one window's (steps, classes) scores. Steps after `end` are ignored."""
    scores = scores[: int(np.ceil(round((end - start) / step, 6)))]
    events = []
    for column in np.flatnonzero((scores >= thresholds).any(0)).tolist():
        track = scores[:, column]
        sustained = np.concatenate([[False], track >= SUSTAIN * thresholds[column], [False]])
        for first, last in (sustained[1:] != sustained[:-1]).nonzero()[0].reshape(-1, 2).tolist():
            onset, offset = round(start + first * step, 3), round(min(start + last * step, end), 3)
            if (score := track[first:last].max()) >= thresholds[column] and offset > onset:
                events.append(Event(onset, offset, labels[column], round(float(score), 3)))
    return events


def ending_pause(label: str, steady: Collection[str]) -> Seconds:
    """Returns the shortest pause that ends an event. `steady` names the model's steady classes."""
    return STEADY_PAUSE if label in steady else BRIDGED_PAUSE


def merge(events: Iterable[Event], steady: Collection[str] = ()) -> list[Event]:
    """Joins events of one class that are parted by a short pause or a window's edge, and sorts them."""
    merged: list[Event] = []
    latest: dict[str, int] = {}
    for event in sorted(events):
        before = merged[latest[event.label]] if event.label in latest else None
        if before and event.onset - before.offset < ending_pause(event.label, steady):
            offset, score = max(before.offset, event.offset), max(before.score, event.score)
            merged[latest[event.label]] = Event(before.onset, offset, event.label, score)
        else:
            latest[event.label] = len(merged)
            merged.append(event)
    return sorted(merged)
