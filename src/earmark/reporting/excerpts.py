"""Cuts the start of each episode from the original audio, unless it may hold speech."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.common.errors import EarmarkError, PartlyRead
from earmark.common.files import holds_files
from earmark.datasets.writing import new_folder, write_audio
from earmark.inference.detector import Detector
from earmark.inference.episodes import Episode, episodes
from earmark.inference.speech_blurring import LABEL, may_hold_words, speech_detector_for
from earmark.model.event_model import Model, load_model
from earmark.reporting.clock import local
from earmark.reporting.report import Report
from earmark.sensor.from_files import packet_batches
from earmark.sensor.stream import Sensor

RATE = 48_000
LEAD = 0.5  # seconds before and after the sound
LONGEST = 15  # seconds


def check_folder(folder: Path, searched: Iterable[Path]) -> None:
    """Refuse a folder that is not new, or whose excerpts a later report would take for recordings."""
    if holds_files(folder):
        raise EarmarkError(f"{folder}: holds files already; name a new folder")
    for path in searched:
        if folder.resolve().is_relative_to(path.resolve()):
            raise EarmarkError(
                f"{folder}: is among the recordings, so the next report would count its sounds twice; "
                f"name a folder outside {path.resolve()}"
            )


def write_excerpts(report: Report, folder: Path, model: Model) -> str:
    """Write the excerpts into a new folder, and return a sentence that says how many there are."""
    names, withheld, judge = Counter[str](), 0, speech_detector_for(model) or load_model()
    with new_folder(folder) as draft:
        for heard in report.heard:
            runs = episodes(sound.event for sound in heard.sounds)
            runs = [run for run in runs if report.periods.containing(heard.origin + run.onset) is not None]
            for run, samples in _cut(heard.audio, runs) if heard.audio and runs else ():
                if run.label == LABEL or _may_hold_speech(samples, judge):
                    withheld += 1
                    continue
                label = re.sub(r"\W+", "_", run.label)
                name = f"{local(heard.origin + run.onset, report.periods.zone):%Y%m%d_%H%M%S}_{label}"
                names[name] += 1
                write_audio(draft / (name + f"_{names[name]}" * (names[name] > 1) + ".wav"), samples, RATE)
    return f"Excerpts: {names.total()} written, and {withheld} left out because they may hold speech."


def _cut(path: Path, runs: Sequence[Episode]) -> Iterator[tuple[Episode, audio.Samples]]:
    """Yield the excerpts in one pass through the file. The episodes are sorted by onset."""
    blocks, held, held_from = audio.read_blocks(path, RATE), np.empty(0, np.float32), 0
    for run in runs:
        start = round(max(0, run.onset - LEAD) * RATE)
        end = min(start + LONGEST * RATE, round((run.offset + LEAD) * RATE))
        with suppress(StopIteration, PartlyRead):  # The report has already said what is missing.
            while held_from + len(held) < end:
                passed = min(len(held), start - held_from)
                held, held_from = np.concatenate([held[passed:], next(blocks)]), held_from + passed
        yield run, held[start - held_from : end - held_from]


def _may_hold_speech(samples: audio.Samples, model: Model) -> bool:
    detector, batches = Detector(model), packet_batches(samples, Sensor(model, every_window=True), RATE)
    return any(may_hold_words(window.scores, model) for batch in batches for window in detector.score(batch))
