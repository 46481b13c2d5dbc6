"""Scores an INT8 scene model as DCASE does: by accuracy and log loss, each averaged over the classes."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from earmark.common import parallel
from earmark.common.errors import EarmarkError
from earmark.common.files import replacing
from earmark.common.spreadsheet_escaping import path_cell
from earmark.common.text import normalise_label
from earmark.datasets.fingerprints import refuse_heard
from earmark.datasets.layouts import CorpusFile
from earmark.scenes.classifier import classify
from earmark.scenes.model import SceneModel

LEAST_PROBABILITY = 1e-15
SUBMISSION = ("filename", "scene_label")  # the first columns of a submission


@dataclass(frozen=True)
class Score:
    clips: int
    accuracy: float
    log_loss: float


@dataclass(frozen=True)
class SceneReport:
    overall: Score
    classes: dict[str, Score]
    devices: dict[str, Score]
    groups: dict[str, Score]  # "seen" and "unseen" devices
    confusion: list[list[int]]  # (true class, answer), in the order of the model's labels


@dataclass(frozen=True)
class Answers:
    model: SceneModel
    clips: list[CorpusFile]
    probabilities: NDArray[np.float64]  # (clips, classes)

    def report(self) -> SceneReport:
        """Score the answers. Every clip must have a label."""
        labels = self.model.manifest.labels
        column = {normalise_label(label): index for index, label in enumerate(labels)}
        truths = np.array([column[normalise_label(clip.label)] for clip in self.clips])
        devices = np.array([clip.device for clip in self.clips])
        seen, named = np.isin(devices, self.model.manifest.devices), devices != ""
        confusion = np.zeros((len(labels), len(labels)), int)
        np.add.at(confusion, (truths, self.probabilities.argmax(1)), 1)

        def scores(parts: dict[str, NDArray[np.bool_]]) -> dict[str, Score]:
            return {name: score(self.probabilities[p], truths[p]) for name, p in parts.items() if p.any()}

        return SceneReport(
            score(self.probabilities, truths),
            scores({label: truths == index for index, label in enumerate(labels)}),
            scores({device: devices == device for device in sorted(set(devices[named].tolist()))}),
            scores({"seen": seen & named, "unseen": ~seen & named}),
            confusion.tolist(),
        )

    def write_submission(self, path: Path) -> None:
        """Write a DCASE submission: each file's name, its predicted label and every class's probability."""
        text, labels = io.StringIO(), self.model.manifest.labels
        table = csv.writer(text, delimiter="\t", lineterminator="\n")
        table.writerow([*SUBMISSION, *labels])
        for clip, row in zip(self.clips, self.probabilities, strict=True):
            name = path_cell(clip.name.removeprefix("audio/"))
            table.writerow([name, labels[row.argmax()], *(f"{value:.6g}" for value in row)])
        with replacing(path) as file:
            file.write(text.getvalue().encode())


def score(probabilities: NDArray[np.floating], truths: NDArray[np.integer]) -> Score:
    weights = 1 / np.bincount(truths)[truths]
    losses = -np.log(probabilities[np.arange(len(truths)), truths].clip(min=LEAST_PROBABILITY))
    right = probabilities.argmax(1) == truths
    return Score(len(truths), *(float(np.average(each, weights=weights)) for each in (right, losses)))


def answer(model: SceneModel, folder: Path, clips: Sequence[CorpusFile]) -> Answers:
    """Classify the clips whose class the model knows. A clip that it was trained on is an error."""
    known = {"", *map(normalise_label, model.manifest.labels)}
    scored = [clip for clip in clips if normalise_label(clip.label) in known]
    if not clips:
        raise EarmarkError(f"{folder}: no clips to score: it has none")
    if not scored:
        cause = f"{model.manifest.name} lacks their classes, such as {clips[0].label}"
        raise EarmarkError(f"{folder}: no clips to score: {cause}")
    refuse_heard(model.marks, folder, scored)
    probabilities = np.empty((len(scored), len(model.manifest.labels)))
    outcomes = parallel.each(partial(_probabilities, model), [folder / clip.name for clip in scored])
    bar = tqdm(outcomes, "scoring", len(scored), unit="clip", disable=None, leave=False)
    for row, outcome in enumerate(bar):
        if isinstance(outcome, EarmarkError):
            raise outcome  # skipping the clip would make the score incomparable
        probabilities[row] = outcome
    return Answers(model, scored, probabilities)


def _probabilities(model: SceneModel, path: Path) -> list[float]:
    return list(classify(path, model=model).probabilities.values())
