"""Reads another system's predictions: a table of events, a folder of score files, or both."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from earmark.common.errors import EarmarkError
from earmark.datasets.checking import measure
from earmark.datasets.labels import read_labels, spelt_as
from earmark.datasets.layouts.folders import folded
from earmark.datasets.tables import find_tables, read_table
from earmark.evaluation.benchmark import Benchmark, by_name
from earmark.evaluation.metrics import Tracks
from earmark.evaluation.metrics.sweep import Floats
from earmark.evaluation.saving import audio_id, by_id
from earmark.evaluation.scoring import Predictions
from earmark.evaluation.splits import Skip, leave_out
from earmark.evaluation.thresholds import chosen
from earmark.inference.events import Event, Seconds

Value = TypeVar("Value")
# Times are rounded to milliseconds, so a step may end this far from the start of the next.
SLACK: Seconds = 0.0011


class ScoreFile(NamedTuple):
    edges: Floats
    columns: dict[str, Floats]


def read_predictions(
    benchmark: Benchmark,
    *,
    events: Path | None = None,
    scores: Path | None = None,
    durations: Path | None = None,
    thresholds: Mapping[str, float] | None = None,
    skip: Skip | None = None,
) -> Predictions:
    """Read predictions for a benchmark.

    Without `events`, each run of scores above its class's threshold is an event. Without `durations`, a
    file lasts as long as its scores.
    """
    tracks = _read_tracks(scores, benchmark, skip) if scores else None
    seconds = dict.fromkeys(benchmark.files, math.inf)
    found: dict[str, list[Event]] = {}
    if tracks:
        seconds = {name: float(edges[-1]) for name, edges in tracks.edges.items()}
    if events:
        listed, strangers = _match(read_labels(events, detections=True).items(), benchmark)
        leave_out([f"{events}: lists {name}, which the labels do not" for name in strangers], skip)
        spelling = spelt_as(benchmark.labels, (event.label for _, own in listed for event in own))
        found = {name: [] for name in benchmark.files}
        for name, own in listed:
            found.setdefault(name, []).extend(replace(e, label=spelling[e.label]) for e in own)
        if found.keys() - benchmark.files.keys():  # the system was also run on quiet/
            quiet = {n: path for n, path in benchmark.everything.items() if n not in benchmark.files}
            seconds |= {name: sound.seconds for name, sound in by_name(measure, quiet, skip).items()}
    if durations:
        seconds |= _read_durations(durations, benchmark, seconds.keys() & benchmark.files.keys())
    if tracks and not events:
        in_use = chosen(dict.fromkeys(tracks.labels, 0.5), thresholds or {}, owner=scores)
        return Predictions(_above(tracks, in_use), tracks, seconds, None, in_use, partial(_above, tracks))
    return Predictions({name: found.get(name, []) for name in seconds}, tracks, seconds)


def _match(
    listed: Iterable[tuple[str, Value]], benchmark: Benchmark
) -> tuple[list[tuple[str, Value]], list[str]]:
    """Match file names to the benchmark's, ignoring suffixes and leading folders.

    Return the matched pairs under the benchmark's names, and the names that match nothing.
    """
    names, matched, strangers = {folded(key): name for key, name in by_id(benchmark).items()}, [], []
    for given, value in listed:
        parts = re.split(r"[/\\]", given)
        keys = (audio_id(parts[first:]) for first in range(len(parts)))
        bare = audio_id([f"{parts[-1]}.wav"])
        if key := next((key for key in map(folded, (*keys, bare)) if key in names), None):
            matched.append((names[key], value))
        else:
            strangers.append(given)
    return matched, strangers


def _read_tracks(folder: Path, benchmark: Benchmark, skip: Skip | None) -> Tracks:
    paths = dict(_match(((path.name, path) for path in find_tables(folder)), benchmark)[0])
    if paths.keys().isdisjoint(benchmark.files):
        example = next(iter(by_id(benchmark)))
        raise EarmarkError(f"{folder}: not a folder of score files, such as {example}.tsv")
    leave_out([f"{folder}: has no scores for {name}" for name in benchmark.files if name not in paths], skip)
    files = by_name(_read_scores, paths, skip)
    labels = list(dict.fromkeys(label for file in files.values() for label in file.columns))
    for name, file in files.items():
        if lacking := [label for label in labels if label not in file.columns]:
            raise EarmarkError(f"{paths[name]}: has no column {lacking[0]}, as other score files do")
    return Tracks(
        list(spelt_as(benchmark.labels, labels).values()),
        {name: np.column_stack([file.columns[label] for label in labels]) for name, file in files.items()},
        {name: file.edges for name, file in files.items()},
    )


def _read_scores(path: Path) -> ScoreFile:
    rows = read_table(path, ["onset", "offset"], None)
    if not rows or len(rows[0].cells) < 3:
        raise EarmarkError(f"{path}: needs a row for each step, and a column for each class")
    columns = {name: np.array([row.number(name) for row in rows]) for name in rows[0].cells}
    onsets, offsets = columns.pop("onset"), columns.pop("offset")
    edges = np.append(onsets, offsets[-1])
    if (faulty := (onsets < 0) | (np.diff(edges) <= 0) | (abs(edges[1:] - offsets) > SLACK)).any():
        raise rows[faulty.argmax()].error("each step must have a length, and end where the next begins")
    return ScoreFile(edges, columns)


def _read_durations(table: Path, benchmark: Benchmark, wanted: Iterable[str]) -> Mapping[str, Seconds]:
    listed = ((row["filename"], row) for row in read_table(table, ["filename", "duration"]))
    rows = dict(_match(listed, benchmark)[0])
    for name in sorted(wanted):
        if name not in rows:
            raise EarmarkError(f"{table}: does not list {name}")
        if rows[name].number("duration") <= 0:
            raise rows[name].error("duration must be above 0")
    return {name: rows[name].number("duration") for name in wanted}


def _above(tracks: Tracks, thresholds: Mapping[str, float]) -> dict[str, list[Event]]:
    found: dict[str, list[Event]] = {name: [] for name in tracks.scores}
    for name, events in found.items():
        for label, scores in zip(tracks.labels, tracks.scores[name].T, strict=True):
            turns = np.flatnonzero(np.diff(scores > thresholds[label], prepend=False, append=False))
            events += [Event(on, off, label) for on, off in tracks.edges[name][turns].reshape(-1, 2).tolist()]
    return found
