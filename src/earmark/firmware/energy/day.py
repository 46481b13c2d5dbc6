"""What a simulated sensor hears, and when its room is lit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.bundle import Model
from earmark.data import synthetic
from earmark.data.layouts import read_corpus
from earmark.data.layouts.folders import audio_in
from earmark.evaluation import Benchmark
from earmark.events import Event, Seconds
from earmark.progress import counted

HOUR = 3600
DAY = 24 * HOUR
LIT_HOURS = range(7, 23)
BUSY = np.array([0.1] * 7 + [2] * 2 + [1] * 8 + [2] * 5 + [1, 0.1])  # the odds of a bout in each hour
BOUT_SCENES = 6  # on average
PAUSE: Seconds = 20  # between the scenes of a bout, on average
SHORTEST_PAUSE: Seconds = 5
TIMED_LAYOUTS = ("soundscapes", "desed", "audacity", "audacity and classes")


@dataclass(frozen=True, eq=False)
class Scene:
    source: Path | audio.Samples  # an array is at the model's rate
    seconds: Seconds
    events: Sequence[Event] = ()
    start: Seconds = 0

    def blocks(self, rate: int) -> Iterable[audio.Samples]:
        return audio.read_blocks(self.source, rate) if isinstance(self.source, Path) else [self.source]


@dataclass(frozen=True)
class Day:
    """Scenes in order. Between them the room is too quiet to wake a microphone."""

    scenes: Sequence[Scene]
    seconds: Seconds
    has_night: bool

    @property
    def events(self) -> list[Event]:
        """Empty if the scenes have no labels."""
        return [
            replace(event, onset=scene.start + event.onset, offset=scene.start + event.offset)
            for scene in self.scenes
            for event in scene.events
        ]

    def is_lit(self, time: Seconds) -> bool:
        return not self.has_night or int(time // HOUR) % 24 in LIT_HOURS


def load_day(path: Path | None, model: Model) -> Day:
    """Labelled scenes are spread over a day. Other recordings are heard end to end, in constant light."""
    rate = model.manifest.sensor.rate
    if path is None:
        return simulated_day(synthesised_scenes(rate))
    if path.is_dir() and read_corpus(path).layout in TIMED_LAYOUTS:
        return simulated_day(labelled_scenes(Benchmark.read(path), model))
    scenes, seconds = [], 0.0
    for scene in _read([(file, ()) for file in audio_in(path) or [path]], rate):
        scenes.append(replace(scene, start=seconds))
        seconds += scene.seconds
    return Day(scenes, seconds, has_night=False)


def labelled_scenes(benchmark: Benchmark, model: Model) -> list[Scene]:
    truth, rate = benchmark.truth_for(model.labels), model.manifest.sensor.rate
    return _read([(path, truth.get(name, ())) for name, path in benchmark.everything.items()], rate)


def _read(files: Sequence[tuple[Path, Sequence[Event]]], rate: int) -> list[Scene]:
    return [
        Scene(path, sum(map(len, audio.read_blocks(path, rate))) / rate, events)
        for path, events in counted(files, "reading")
    ]


def synthesised_scenes(rate: int) -> list[Scene]:
    """For a first look with no recordings at hand: alarms, knocks, sirens, music and noise."""
    rng, scenes = np.random.default_rng(0), []
    for make in [*synthetic.SOUNDS.values()] * 4:
        wave = make(rng)
        wave = wave / abs(wave).max() * 10 ** rng.uniform(-1.6, -0.4) + rng.normal(0, 0.001, len(wave))
        samples = np.concatenate(list(audio.array_blocks(wave, synthetic.RATE, rate)))
        scenes.append(Scene(samples, synthetic.SECONDS))
    return scenes * 8


def simulated_day(scenes: Iterable[Scene], *, seed: int = 0) -> Day:
    """From midnight. The scenes come in bouts, as a home's sounds do, most in the morning and evening."""
    rng, waiting = np.random.default_rng(seed), list(scenes)
    ends = np.flatnonzero(rng.random(len(waiting)) < 1 / BOUT_SCENES)
    bouts = np.split(rng.permutation(len(waiting)), ends)
    hours = rng.choice(24, len(bouts), p=BUSY / BUSY.sum()) + rng.random(len(bouts))
    placed, time = [], 0.0
    for bout, hour in zip(bouts, sorted(hours), strict=True):
        time = max(time, hour * HOUR)
        for number in bout:
            placed.append(replace(waiting[number], start=int(time)))
            time += waiting[number].seconds + SHORTEST_PAUSE + rng.exponential(PAUSE - SHORTEST_PAUSE)
    return Day(placed, max(DAY, time), has_night=True)
