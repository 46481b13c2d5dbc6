"""Scores new packets, and again those that look back on one. So the order of arrival leaves no trace."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from earmark.arrays import Floats
from earmark.detector.networks import Features, Networks, networks_of
from earmark.detector.stream import BATCH
from earmark.detector.windows import ScoredWindow, events_in, held_windows, history_of
from earmark.events import Event
from earmark.gateway.pipeline.batch import Boot, Sounds, Window
from earmark.gateway.store.database import Store
from earmark.gateway.store.models import stored_model
from earmark.gateway.store.rules import CANDIDATE_FLOOR, Rule
from earmark.sensor.packet import Kind, Packet
from earmark.sensor.quantiser import Sketch

T = TypeVar("T")

REMEMBERED = 3000  # packets' features, of 10 kB each; any other is worked out again from the store


@dataclass(frozen=True)
class InService:
    store: Store
    id: int

    @cached_property
    def networks(self) -> Networks:
        """Loaded for the first packet that needs them."""
        return networks_of(stored_model(self.store, self.id))


@dataclass(frozen=True)
class Limits:
    """One sensor's rules, in the order of its model's classes."""

    rules: dict[str, Rule]
    events: Floats
    candidates: Floats

    @classmethod
    def of(cls, rules: dict[str, Rule]) -> "Limits":
        thresholds = np.array([rule.threshold for rule in rules.values()], np.float32)
        enabled = [rule.enabled for rule in rules.values()]
        return cls(rules, np.where(enabled, thresholds, np.inf), np.minimum(thresholds, CANDIDATE_FLOOR))


LimitsOf = Callable[[int, int], Limits]  # by sensor and sensor half
History = list[Window | None]  # oldest first, ending in the window to score


class _Task(NamedTuple):
    window: Window
    history: History
    steady: Window | None  # the next packet, if it says that this one's sound went on


class Scorer:
    def __init__(self) -> None:
        self._features: OrderedDict[tuple[int, Packet], Features] = OrderedDict()

    def score(self, boots: Iterable[Boot], models: Mapping[int, InService], limits_of: LimitsOf) -> None:
        """Sets `sounds` in each window that needs it."""
        work: dict[int, list[_Task]] = {}
        for boot in boots:
            for task in _tasks(boot, models):
                work.setdefault(task.window.packet.half, []).append(task)
        for half, tasks in work.items():
            model = models[half]
            window_ms = model.networks.model.manifest.sensor.window_ms
            scores = self._scores([task.history for task in tasks], model)
            for (window, _, steady), its_own in zip(tasks, scores, strict=True):
                limits, scored = limits_of(window.packet.sensor, half), ScoredWindow(window.packet, its_own)
                window.sounds, window.model_id = _sounds([scored], limits, window_ms), model.id
                if steady:
                    held = held_windows(steady.packet, scored, window_ms=window_ms)
                    steady.sounds = _sounds(held, limits, window_ms)

    def _scores(self, histories: Sequence[History], model: InService) -> Floats:
        """One network at a time, so that its weights stay in the processor's cache."""
        networks, known = model.networks, self._features
        needed = {(model.id, window.packet): window for history in histories for window in history if window}
        for keys in _few([key for key in needed if key not in known]):
            sketches = [needed[key].sketch or networks.decode([key[1]]) for key in keys]
            joined = Sketch(*map(np.concatenate, zip(*sketches, strict=True)))
            known.update(zip(keys, networks.features(joined), strict=True))
        features = [[known[model.id, w.packet] if w else None for w in history] for history in histories]
        while len(known) > REMEMBERED:
            known.popitem(last=False)
        return np.concatenate([networks.scores(networks.embed(few)) for few in _few(features)])


def _few(items: list[T]) -> Iterator[list[T]]:
    return (items[at : at + BATCH] for at in range(0, len(items), BATCH))


def _tasks(boot: Boot, models: Mapping[int, InService]) -> Iterator[_Task]:
    heard = [window for _, window in sorted(boot.windows.items()) if window.model_id is not None]
    first_new = min((window.id for window in boot.windows.values() if window.stored is None), default=inf)
    for at, window in enumerate(heard):
        if window.id + 1 < first_new:
            continue
        history = _history(heard[: at + 1], models[window.packet.half].networks)
        following = boot.windows.get(window.id + 1)
        steady = following if following and following.packet.kind == Kind.STEADY else None
        if any(each and each.stored is None for each in (*history, steady)):
            yield _Task(window, history, steady)


def _history(windows: Sequence[Window], networks: Networks) -> History:
    """Of the last of `windows`."""
    manifest, last = networks.model.manifest, windows[-1].packet
    recent = ((w.packet, w) for w in windows[-manifest.look_back - 1 :] if w.packet.half == last.half)
    return history_of(last, recent, look_back=manifest.look_back, window_ms=manifest.sensor.window_ms)


def _sounds(windows: Sequence[ScoredWindow], limits: Limits, window_ms: int) -> Sounds:
    def parts(thresholds: Floats) -> tuple[Event, ...]:
        labels = list(limits.rules)
        return tuple(part for w in windows for part in events_in(w, thresholds, labels, window_ms=window_ms))

    return Sounds(parts(limits.events), parts(limits.candidates))
