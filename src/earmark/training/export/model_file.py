"""Finishes a run: exports the networks, fills the replay buffer, chooses thresholds and saves the model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from earmark.adaptation.replay_buffer import ReplayBuffer
from earmark.adaptation.replay_embeddings import surveyed
from earmark.evaluation import Report
from earmark.model.audioset import AudiosetHead
from earmark.model.event_model import Model
from earmark.training.baselines import experiment
from earmark.training.data.data_loader import Draw, best_labelled, sample_size
from earmark.training.export.replay_buffer import with_replay_buffer, without_mixtures, without_words
from earmark.training.export.to_onnx import export
from earmark.training.losses.replay import Replay
from earmark.training.system import System
from earmark.training.validation.held_back import HeldBack
from earmark.training.validation.scoring import Validation, validate

CALIBRATION_MIXTURES = 48


@dataclass(frozen=True)
class TrainingResult:
    model: Model | None = None  # An experiment has no model, and has a report instead.
    validation: Validation | None = None
    report: Report | None = None


def finish(
    system: System,
    draw: Draw,
    replay: Replay | None,
    held: HeldBack,
    out: Path,
    *,
    audioset: AudiosetHead | None = None,
    heard: bytes = b"",
) -> TrainingResult:
    recipe, benchmark = system.recipe, held.benchmark
    torch.manual_seed(recipe.seed)
    if not recipe.deployable:
        predictions = experiment.finish(system, benchmark if any(benchmark.truth.values()) else None, out)
        return TrainingResult(report=predictions and benchmark.judge(predictions))
    mixtures, validation = sample_size(recipe), None
    with torch.no_grad():
        model = export(system, system.send(draw(min(CALIBRATION_MIXTURES, mixtures)).samples), name=out.stem)
    model = with_replay_buffer(
        replace(model, audioset=audioset),
        best_labelled(draw),
        torch.tensor(recipe.sounds.class_of_category),
        mixtures=mixtures,
    )
    mixes = ReplayBuffer.of(model)
    if recipe.keep_mixtures and recipe.blur_speech:
        model = without_words(model, recipe.sounds.categories)
    model = surveyed(replay.extend_buffer(model) if replay else model)
    if not recipe.keep_mixtures:
        model = without_mixtures(model, len(mixes), replay.parent if replay else None)
    if benchmark.files or benchmark.quiet:
        others = replay.unlike(held=True) if replay else _classless(mixes) if recipe.held_back else None
        model, validation = validate(
            model, held, others, unheard=bool(replay), false_per_hour=recipe.false_per_hour
        )
    model = replace(model, training=model.training._replace(heard=heard))
    model.save(out, private=recipe.keep_mixtures)
    return TrainingResult(model, validation)


def _classless(replay_buffer: ReplayBuffer) -> ReplayBuffer:
    """Returns the mixtures that hold no class. They are the negative examples that held-back clips lack."""
    return replay_buffer[np.flatnonzero(~replay_buffer.classes.any((1, 2, 3)))]
