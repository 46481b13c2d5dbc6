"""One run from start to end."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from earmark.data.plan import Plan, plan
from earmark.files import require_writable
from earmark.training import processes
from earmark.training.ending.finishing import Outcome, finish
from earmark.training.ending.held_back import held_back
from earmark.training.feed import feed, sample_size
from earmark.training.loop import fit
from earmark.training.loss import teacher
from earmark.training.loss.objective import Objective
from earmark.training.parts import require_parts
from earmark.training.recipe import Recipe
from earmark.training.starting.priming import prime
from earmark.training.starting.start import NOTHING, Start
from earmark.training.system import System

FEWEST_STEPS, STEPS_PER_CLASS = 150, 50


def train(
    recipe: Recipe,
    corpora: Sequence[Path],
    out: Path,
    *,
    device: torch.device,
    start: Start = NOTHING,
    validation: Path | None = None,
    background: Path | None = None,
    yamnet: Path | None = None,
    module: Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Outcome | None:
    """Progress is kept beside `out`, and the same call resumes from there. Only rank 0 has an outcome."""
    checkpoint, cache = (out.with_name(f"{out.name}.{kind}") for kind in ("checkpoint", "cache"))
    require_writable(out)
    recipe = start.adapt(replace(recipe, licences=_licences(recipe, corpora, yamnet)))
    require_parts(recipe, module)
    with processes.joined(device):
        first = processes.rank() == 0
        planned = plan(
            corpora,
            recipe.sounds,
            validation=validation,
            background=background,
            held_back=recipe.held_back,
            unlabelled=bool(recipe.loss.barlow or recipe.loss.consistency),
            seed=recipe.seed,
        )
        steps = recipe.steps or FEWEST_STEPS + STEPS_PER_CLASS * len(planned.sounds.classes)
        variants = min(planned.sounds.synthetic_clips, 2 * steps)  # a short trial would meet few of them
        recipe = replace(recipe, sounds=replace(planned.sounds, synthetic_clips=variants), steps=steps)
        rehearsal = start.rehearsal(recipe, device)
        recipe = rehearsal.adapt(recipe) if rehearsal else recipe
        for note in planned.notes * first:
            say(note)

        torch.backends.cudnn.benchmark = True
        torch.manual_seed(recipe.seed)
        system = System(recipe, device, module)
        objective = Objective(system).to(device)
        start.pass_on(system)
        ask = teacher.Teacher(yamnet, recipe.sensor, device) if yamnet else None
        rooms = rehearsal.backgrounds() if rehearsal else ()
        draw = feed(planned, recipe, cache=cache, device=device, backgrounds=rooms)
        if rehearsal:
            for note in prime(system, draw, rehearsal, scenes=sample_size(recipe)) * first:
                say(note)
        elif start.ancestry and recipe.rehearsed and first:
            say("the starting model has no packets that fit this sensor, so other sounds may raise events")

        def losses() -> dict[str, Tensor]:
            if rehearsal:
                system.trunk.eval()  # statistics of a batch would tell rehearsed scenes from the others
            scenes = draw(recipe.scenes)
            terms: dict[str, Tensor] = objective(scenes, ask(scenes.clean) if ask else None)
            return terms | ({"rehearsed": rehearsal.loss(system, recipe.rehearsed)} if rehearsal else {})

        fit(objective, losses, recipe, checkpoint, inputs=_fingerprint(planned, start, yamnet, module))
    if not first:
        return None
    outcome = finish(system, draw, rehearsal, held_back(planned), out)
    checkpoint.unlink()
    shutil.rmtree(cache, ignore_errors=True)
    return outcome


def _licences(recipe: Recipe, corpora: Iterable[Path], yamnet: Path | None) -> tuple[str, ...]:
    unstated = (f"the audio in {corpus.resolve().name}/: on its owners' terms" for corpus in corpora)
    return (*(recipe.licences or unstated), *[teacher.LICENCE] * bool(yamnet))


def _fingerprint(planned: Plan, start: Start, yamnet: Path | None, module: Path | None) -> str:
    """Of the files' roles and contents but not their names, so that a run may move to another machine."""
    digest = hashlib.sha256(start.fingerprint())
    labelled = [
        (repr((recording.events, recording.tags)), recording.path) for recording in planned.recordings
    ]
    for role, path in [*planned.clips, *labelled, ("teacher", yamnet), ("module", module)]:
        digest.update(role.encode())
        if path:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
