"""After the loop: export, remember, choose thresholds, save."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from earmark.bundle import Model
from earmark.evaluation import Report
from earmark.learning.memory import Memory
from earmark.learning.recall import surveyed
from earmark.training import experiment
from earmark.training.ending.export import export
from earmark.training.ending.held_back import HeldBack
from earmark.training.ending.judging import Judgement, judge
from earmark.training.ending.remembering import remember, without_words
from earmark.training.feed import Draw, best_labelled, sample_size
from earmark.training.starting.rehearsal import Rehearsal
from earmark.training.system import System

CALIBRATION_SCENES = 48


@dataclass(frozen=True)
class Outcome:
    model: Model | None = None  # an experiment is none, and has a report instead
    judgement: Judgement | None = None
    report: Report | None = None


def finish(system: System, draw: Draw, rehearsal: Rehearsal | None, held: HeldBack, out: Path) -> Outcome:
    recipe, benchmark = system.recipe, held.benchmark
    torch.manual_seed(recipe.seed)
    if not recipe.deployable:
        predictions = experiment.finish(system, benchmark if any(benchmark.truth.values()) else None, out)
        return Outcome(report=predictions and benchmark.judge(predictions))
    scenes, judgement = sample_size(recipe), None
    with torch.no_grad():
        model = export(system, system.send(draw(min(CALIBRATION_SCENES, scenes)).samples), name=out.stem)
    model = remember(model, best_labelled(draw), torch.tensor(recipe.sounds.class_of_category), scenes=scenes)
    mixes, model = Memory.of(model), without_words(model, recipe.sounds.categories)
    model = surveyed(rehearsal.bequeath(model) if rehearsal else model)
    if benchmark.files or benchmark.quiet:
        others = rehearsal.unlike(held=True) if rehearsal else _classless(mixes) if recipe.held_back else None
        model, judgement = judge(
            model, held, others, unheard=bool(rehearsal), false_per_hour=recipe.false_per_hour
        )
    model.save(out)
    return Outcome(model, judgement)


def _classless(memory: Memory) -> Memory:
    """Held-back clips hold nothing to stay quiet on, so new mixes of the other sounds stand in."""
    return memory[np.flatnonzero(~memory.classes.any((1, 2, 3)))]
