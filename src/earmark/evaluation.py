"""A model's scores on labelled recordings, through the same two halves that `detect` runs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
from tqdm import tqdm

from earmark import audio, metrics
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.data.labels import read_labels
from earmark.detector.stream import Detector, ScoredWindow
from earmark.errors import EarmarkError
from earmark.events import Event, Seconds
from earmark.offline import Traffic, packet_batches
from earmark.sensor.stream import Sensor

OVERRUN: Seconds = 10


@dataclass(frozen=True)
class Benchmark:
    """A folder with `labels.tsv`, its files in `audio/`, and perhaps event-free ones in `quiet/`."""

    truth: dict[str, list[Event]]
    files: dict[str, Path]
    quiet: list[Path]

    @classmethod
    def read(cls, folder: Path) -> "Benchmark":
        """As in DCASE, a file in `audio/` that the labels leave out holds no event."""
        truth = read_labels(folder / "labels.tsv")
        if not any(truth.values()):
            raise EarmarkError(f"{folder / 'labels.tsv'}: lists no event")
        found = audio.find_files([folder / "audio"])
        files = {path.relative_to(folder / "audio").as_posix(): path for path in found}
        if missing := [name for name in truth if name not in files]:
            raise EarmarkError(
                f"{folder / 'labels.tsv'}: lists {missing[0]!r}, which is not in {folder / 'audio'}"
            )
        quiet = audio.find_files([folder / "quiet"]) if (folder / "quiet").exists() else []
        return cls({name: truth.get(name, []) for name in files}, files, quiet)

    def truth_for(self, labels: Sequence[str]) -> dict[str, list[Event]]:
        """With each label spelt as the model spells it, where only case, spaces or punctuation differ."""
        spelling = {_letters(label): label for label in labels}
        theirs = {event.label for events in self.truth.values() for event in events}
        ours = {label: label if label in labels else spelling.get(_letters(label), label) for label in theirs}
        if set(labels).isdisjoint(ours.values()):
            raise EarmarkError(f"labels.tsv: names none of the model's classes ({', '.join(labels)})")
        return {
            name: [Event(event.onset, event.offset, ours[event.label]) for event in events]
            for name, events in self.truth.items()
        }


def _letters(label: str) -> str:
    return "".join(filter(str.isalnum, label.casefold()))


@dataclass(frozen=True)
class Heard:
    """One file's scores, kept so that any thresholds can be tried on them."""

    windows: list[ScoredWindow]
    traffic: Traffic

    def events(self, model: Model, thresholds: Mapping[str, float] | None = None) -> list[Event]:
        detector = Detector(model, thresholds=thresholds)
        return detector.follow(self.windows) + detector.flush()

    def track(self, *, steps: int, classes: int, window_ms: int) -> Floats:
        """(steps, classes) over the whole file, and zero where nothing was sent."""
        step_ms = window_ms / steps
        track = np.zeros((int(self.traffic.seconds * 1000 / step_ms) + steps + 1, classes), np.float32)
        for packet, scores in self.windows:
            track[round(packet.uptime_ms / step_ms) :][:steps] = scores
        return track


def hear(model: Model, paths: Sequence[Path], *, every_window: bool = False) -> list[Heard]:
    heard = []
    for path in tqdm(paths, "listening", unit="file", disable=None, leave=False):
        sensor, detector = Sensor(model, every_window=every_window), Detector(model)
        packets = [packet for batch in packet_batches(path, sensor) for packet in batch]
        traffic = Traffic(sensor.seconds)
        for packet in packets:
            traffic.count(packet)
        heard.append(Heard(detector.score(packets), traffic))
    return heard


@dataclass(frozen=True)
class Report:
    overall: dict[str, float]
    classes: dict[str, dict[str, float]]
    traffic: Traffic


def evaluate(model: Model, benchmark: Benchmark, *, every_window: bool = False) -> Report:
    """F1 and PSDS cover the classes that the labels hold. False events are those in `quiet/`."""
    truth = benchmark.truth_for(model.labels)
    heard = dict(
        zip(truth, hear(model, list(benchmark.files.values()), every_window=every_window), strict=True)
    )
    for name, file in heard.items():
        # Published labels do run a little past the end of their files.
        if (last := max((event.offset for event in truth[name]), default=0)) > file.traffic.seconds + OVERRUN:
            raise EarmarkError(
                f"{benchmark.files[name]}: lasts {file.traffic.seconds:g} s, but has a label up to {last:g}; "
                "onsets and offsets are in seconds"
            )
    found = {name: file.events(model) for name, file in heard.items()}
    by_class = {
        f1.__name__: f1(truth, found) for f1 in (metrics.segment_f1, metrics.hit_f1, metrics.event_f1)
    }
    overall = {name: fmean(scores.values()) for name, scores in by_class.items()}

    window_ms = model.manifest.sensor.window_ms
    steps = next((len(window.scores) for file in heard.values() for window in file.windows), 1)
    tracks = {
        n: file.track(steps=steps, classes=len(model.labels), window_ms=window_ms)
        for n, file in heard.items()
    }
    durations = {name: file.traffic.seconds for name, file in heard.items()}
    for name, scenario in (("psds1", metrics.PSDS1), ("psds2", metrics.PSDS2)):
        psds = metrics.psds(
            truth, tracks, model.labels, durations, scenario, step_seconds=window_ms / 1000 / steps
        )
        overall[name], by_class[name] = psds.overall, psds.classes

    if quiet := hear(model, benchmark.quiet, every_window=every_window):
        hours = sum(file.traffic.seconds for file in quiet) / 3600
        false = [event for file in quiet for event in file.events(model)]
        counts = Counter(event.label for event in false)
        by_class["false_per_hour"] = {label: counts[label] / hours for label in model.labels}
        overall["false_per_hour"] = len(false) / hours
        overall["false_seconds"] = sum(event.offset - event.onset for event in false)

    traffic = Traffic()
    for file in heard.values():
        traffic.add(file.traffic)
    labels = sorted({label for scores in by_class.values() for label in scores})
    classes = {label: {name: s[label] for name, s in by_class.items() if label in s} for label in labels}
    return Report(overall, classes, traffic)
