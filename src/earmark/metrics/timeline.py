"""All files laid end to end, so that a class is one array however many files there are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earmark.errors import EarmarkError
from earmark.metrics.spans import Events, by_class, merge
from earmark.metrics.sweep import Floats

Tracks = Mapping[str, NDArray[np.floating[Any]]]  # file name -> (steps, classes)


@dataclass(frozen=True)
class Timeline:
    scores: Floats  # (steps, classes); a step of minus infinity stands before and after each file
    edges: Floats  # (steps + 1,) seconds
    events: dict[str, Floats]  # label -> (events, 2) seconds, sorted and apart

    def covered(self, label: str) -> Floats:
        """The seconds of a class's events that lie before each edge."""
        events = self.events[label]
        lengths = np.diff(events)[:, 0]
        after = np.cumsum(lengths)
        return np.interp(self.edges, events.ravel(), np.column_stack([after - lengths, after]).ravel())


def lay_out(
    truth: Events, tracks: Tracks, durations: Mapping[str, float], *, classes: int, step_seconds: float
) -> Timeline:
    """Join the files. Scores past a file's end, which come from padding, are cut off."""
    if unscored := truth.keys() - tracks.keys():
        raise EarmarkError(f"{min(unscored)}: has labels but no scores")
    gap = np.full((1, classes), -np.inf)
    scores, edges, starts, now = [gap], [np.array([-1.0])], {}, 0.0
    for name, track in tracks.items():
        if track.ndim != 2 or track.shape[1] != classes or not np.isfinite(track).all():
            raise ValueError(f"{name}: scores must be finite and of shape (steps, {classes})")
        times = np.arange(len(track) + 1) * step_seconds
        steps = np.count_nonzero(times[:-1].round(6) < round(durations[name], 6))
        scores += [track[:steps], gap]
        edges.append(now + np.minimum(times[: steps + 1], durations[name]))
        starts[name] = now
        now += 1 + max([durations[name], *(event.offset for event in truth.get(name, ()))])

    events = {}
    for label, files in sorted(by_class(truth).items()):
        spans = [(starts[name] + a, starts[name] + b) for name in files for a, b in merge(files[name])]
        if spans:
            events[label] = np.array(sorted(spans))
    return Timeline(np.concatenate(scores), np.concatenate([*edges, [now]]), events)
