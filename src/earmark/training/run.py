"""Runs the training of an event model, from reading the corpora to writing the file."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from earmark.common.errors import EarmarkError
from earmark.common.files import require_writable
from earmark.datasets.fingerprints import file_marks
from earmark.datasets.training_plan import Plan, plan
from earmark.model.marks import pack_marks, unpack_marks
from earmark.training import distributed
from earmark.training.audioset_run import distil
from earmark.training.baselines.semi_supervised import SemiSupervisedObjective
from earmark.training.data.acoustics import response_folders, training_responses
from earmark.training.data.data_loader import Draw, data_loader, sample_size
from earmark.training.data.mixture_pool import MixturePool
from earmark.training.export.model_file import TrainingResult, finish
from earmark.training.factory import require_parts
from earmark.training.initialisation.linear_probe import fit_linear_probe
from earmark.training.initialisation.starting_point import NOTHING, StartingPoint
from earmark.training.loop import fit
from earmark.training.losses import distillation
from earmark.training.losses.objective import Objective
from earmark.training.losses.replay import Replay
from earmark.training.recipe import Recipe
from earmark.training.system import System
from earmark.training.validation.held_back import held_back

FEWEST_STEPS, STEPS_PER_CLASS = 100, 10


def train(
    recipe: Recipe,
    corpora: Sequence[Path],
    out: Path,
    *,
    device: torch.device,
    start: StartingPoint = NOTHING,
    validation: Path | None = None,
    background: Path | None = None,
    yamnet: Path | None = None,
    impulses: Path | None = None,
    module: Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> TrainingResult | None:
    """Trains a model or an experiment, and writes it to `out`.

    A checkpoint is kept beside `out`, and the same call resumes from it. In a distributed run, only rank 0
    returns a result.
    """
    checkpoint, cache = (out.with_name(f"{out.name}.{kind}") for kind in ("checkpoint", "cache"))
    require_writable(out)
    recipe = start.adapt(replace(recipe, licences=_licences(recipe, corpora, yamnet)))
    require_parts(recipe, module)
    if recipe.loss.audioset and not yamnet:
        raise EarmarkError("[loss] audioset needs --teacher, with YAMNet's model file")
    responses = [path for folder in response_folders(impulses) for path in training_responses(folder)]
    semi_supervised = bool(recipe.loss.barlow or recipe.loss.consistency)
    with distributed.joined(device):
        first = distributed.rank() == 0
        planned = plan(
            corpora,
            recipe.sounds,
            validation=validation,
            background=background,
            held_back=recipe.held_back,
            unlabelled=semi_supervised,
            seed=recipe.seed,
        )
        steps = recipe.steps or FEWEST_STEPS + STEPS_PER_CLASS * len(planned.sounds.classes)
        variants = min(planned.sounds.synthetic_clips, 2 * steps)  # A short run would use few of them.
        recipe = replace(recipe, sounds=replace(planned.sounds, synthetic_clips=variants), steps=steps)
        replay = start.replay(recipe, device)
        recipe = replay.adapt(recipe) if replay else recipe
        for note in planned.notes * first:
            say(note)

        torch.backends.cudnn.benchmark = True
        torch.manual_seed(recipe.seed)
        system = System(recipe, device, module)
        start.pass_on(system)
        teacher = distillation.Teacher(yamnet, device) if yamnet else None
        rooms = replay.backgrounds() if replay else ()
        draw = data_loader(planned, recipe, cache=cache, device=device, backgrounds=rooms, impulses=impulses)
        data = _fingerprint(planned, responses, yamnet, module, start.fingerprint())
        if teacher and recipe.loss.audioset:
            mixing = repr((recipe.sounds, recipe.variety, recipe.sensor, recipe.seed)).encode()
            pool = MixturePool(
                system, draw, teacher, cache / _fingerprint(planned, responses, yamnet, None, mixing)
            )
            audioset = distil(
                system, teacher, pool, draw, checkpoint, inputs=data, fresh=not start.pretrained
            )
        else:
            audioset = None
            objective = (SemiSupervisedObjective if semi_supervised else Objective)(system).to(device)
            if replay:
                for note in fit_linear_probe(system, draw, replay, mixtures=sample_size(recipe)) * first:
                    say(note)
            elif start.pretrained and recipe.rehearsed and first:
                say(
                    "the starting model has no packets that fit this sensor, so other sounds may raise events"
                )
            fit(
                objective, partial(_losses, objective, draw, teacher, replay), recipe, checkpoint, inputs=data
            )
    if not first:
        return None
    outcome = finish(
        system, draw, replay, held_back(planned), out, audioset=audioset, heard=_heard(planned, start)
    )
    checkpoint.unlink()
    shutil.rmtree(cache, ignore_errors=True)
    return outcome


def _losses(
    objective: Objective, draw: Draw, teacher: distillation.Teacher | None, replay: Replay | None
) -> dict[str, Tensor]:
    system, recipe = objective.system, objective.system.recipe
    if replay:
        system.backbone.eval()  # Batch statistics would reveal which mixtures are replayed.
    mixtures = draw(recipe.scenes)
    targets = teacher.on_mixtures(mixtures.clean, recipe.sensor) if teacher else None
    terms: dict[str, Tensor] = objective(mixtures, targets)
    return terms | ({"rehearsed": replay.loss(system, recipe.rehearsed)} if replay else {})


def _heard(planned: Plan, start: StartingPoint) -> bytes:
    """Marks the training files, so that `evaluate` can refuse them."""
    paths = {path for _, path in planned.clips} | {recording.path for recording in planned.recordings}
    inherited = unpack_marks(start.pretrained.parent.training.heard if start.pretrained else b"")
    return pack_marks(inherited.union(*map(file_marks, paths)))


def _licences(recipe: Recipe, corpora: Iterable[Path], yamnet: Path | None) -> tuple[str, ...]:
    unstated = (f"the audio in {corpus.resolve().name}/: on its owners' terms" for corpus in corpora)
    return (*(recipe.licences or unstated), *[distillation.LICENCE] * bool(yamnet))


def _fingerprint(
    planned: Plan, responses: Sequence[Path], yamnet: Path | None, module: Path | None, others: bytes
) -> str:
    """Hashes the input files' roles and contents, but not their names, so that a run can move elsewhere."""
    digest = hashlib.sha256(others)
    labelled = [
        (repr((recording.events, recording.tags)), recording.path) for recording in planned.recordings
    ]
    measured = [(path.parent.name, path) for path in responses]
    for role, path in [*planned.clips, *labelled, *measured, ("teacher", yamnet), ("module", module)]:
        digest.update(role.encode())
        if path:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
