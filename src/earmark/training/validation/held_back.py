"""Turns the recordings that were held back from training into a benchmark with the model's classes."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earmark import audio
from earmark.common.text import normalise_label
from earmark.datasets.activity_detection import TICKS_PER_SECOND, activity
from earmark.datasets.training_plan import ROOM, Plan
from earmark.evaluation import Benchmark
from earmark.inference.events import Event

RATE = 16000


class HeldBack(NamedTuple):
    benchmark: Benchmark
    asked: dict[str, list[Event]]  # the confusion matrix's truth: each event, or a clip's class at any time
    familiar: list[Path]  # background recordings that were used in training


def held_back(plan: Plan) -> HeldBack:
    sounds = plan.sounds
    classes = {
        normalise_label(name): label for label, group in sounds.classes.items() for name in (*group, label)
    }
    benchmark, asked = Benchmark({}, {}, []), {}
    for recording in plan.held:
        name, tags = str(recording.path), recording.tags or ()
        if recording.is_quiet or (recording.events is None and {*tags} & {*sounds.backgrounds}):
            benchmark.quiet.append(recording.path)
            continue
        labelled = recording.events if recording.events is not None else [Event(0, math.inf, t) for t in tags]
        asked[name] = [
            replace(e, label=classes[normalise_label(e.label)])
            for e in labelled
            if normalise_label(e.label) in classes
        ]
        benchmark.files[name], benchmark.truth[name] = recording.path, asked[name]
        if recording.events is None and asked[name]:
            spans = _active(recording.path, noisy=sounds.noisy)
            benchmark.truth[name] = [Event(*span, event.label) for event in asked[name] for span in spans]
    return HeldBack(benchmark, asked, [path for tag, path in plan.clips if tag == ROOM])


def _active(path: Path, *, noisy: bool) -> list[tuple[float, float]]:
    samples, tick = audio.read(path, RATE), RATE // TICKS_PER_SECOND
    active = activity(np.pad(samples - samples.mean(), (0, -len(samples) % tick)), tick, noisy=noisy)
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)) / TICKS_PER_SECOND
    return list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True))
