"""One run from start to end: plan, fit, export, choose thresholds, save."""

import hashlib
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from earmark.bundle import Model
from earmark.data.plan import Plan, plan
from earmark.evaluation import Report
from earmark.files import replacing
from earmark.training import experiment, processes, teacher
from earmark.training.export import export
from earmark.training.feed import Draw, best_labelled, feed
from earmark.training.held_back import HeldBack, held_back
from earmark.training.judging import Judgement, judge
from earmark.training.loop import fit
from earmark.training.objective import Objective
from earmark.training.priming import prime
from earmark.training.recipe import Recipe
from earmark.training.rehearsal import BACKGROUND, Rehearsal
from earmark.training.remembering import SCENES, remember
from earmark.training.start import Start
from earmark.training.system import System

FEWEST_STEPS, STEPS_PER_CLASS = 150, 30
SCENES_PER_CLASS = 80  # to fit the head on, and to remember
CALIBRATION_SCENES = 48


@dataclass(frozen=True)
class Outcome:
    model: Model | None = None  # an experiment is none, and has a report instead
    judgement: Judgement | None = None
    report: Report | None = None


def train(
    recipe: Recipe,
    corpora: Sequence[Path],
    out: Path,
    *,
    device: torch.device,
    start: Start = Start(),  # noqa: B008  (it is frozen)
    validation: Path | None = None,
    background: Path | None = None,
    yamnet: Path | None = None,
    module: Path | None = None,
    say: Callable[[str], None] = lambda _: None,
) -> Outcome | None:
    """Progress is kept beside `out`, and the same call resumes from there. Only rank 0 has an outcome."""
    checkpoint, cache = (out.with_name(f"{out.name}.{kind}") for kind in ("checkpoint", "cache"))
    _require_writable(out)
    recipe = start.adapt(replace(recipe, licences=_licences(recipe, corpora, yamnet)))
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
        recipe = replace(recipe, sounds=planned.sounds, steps=steps)
        rehearsal = start.rehearsal(recipe, device)
        if rehearsal:
            recipe = replace(
                recipe, sounds=replace(recipe.sounds, backgrounds=(*recipe.sounds.backgrounds, BACKGROUND))
            )
        for note in planned.notes * first:
            say(note)

        torch.backends.cudnn.benchmark = True
        torch.manual_seed(recipe.seed)
        system = System(recipe, device, module)
        objective = Objective(system).to(device)
        start.pass_on(system)
        ask = teacher.Teacher(yamnet, recipe.sensor, device) if yamnet else None
        draw = feed(
            planned,
            recipe,
            cache=cache,
            device=device,
            backgrounds=rehearsal.backgrounds() if rehearsal else (),
        )
        if rehearsal:
            for note in prime(system, draw, rehearsal, scenes=_some(recipe)) * first:
                say(note)

        def losses() -> dict[str, Tensor]:
            if rehearsal:
                system.trunk.eval()  # statistics of a batch would tell rehearsed scenes from the others
            scenes = draw(recipe.scenes)
            terms: dict[str, Tensor] = objective(scenes, ask(scenes.clean) if ask else None)
            return terms | ({"rehearsed": rehearsal.loss(system, recipe.rehearsed)} if rehearsal else {})

        fit(objective, losses, recipe, checkpoint, inputs=_fingerprint(planned, start, yamnet, module))
    if not first:
        return None
    torch.manual_seed(recipe.seed)
    outcome = _finish(system, draw, rehearsal, held_back(planned), out)
    checkpoint.unlink()
    shutil.rmtree(cache, ignore_errors=True)
    return outcome


def _finish(system: System, draw: Draw, rehearsal: Rehearsal | None, held: HeldBack, out: Path) -> Outcome:
    recipe, benchmark = system.recipe, held.benchmark
    if not recipe.deployable:
        scored = benchmark if any(benchmark.truth.values()) else None
        predictions = experiment.finish(system, recipe, scored, out)
        return Outcome(report=predictions and benchmark.judge(predictions))
    with torch.no_grad():
        model = export(
            system, system.send(draw(min(CALIBRATION_SCENES, _some(recipe))).samples), name=out.stem
        )
    model = remember(
        model,
        best_labelled(draw),
        torch.tensor(recipe.sounds.class_of_category),
        scenes=_some(recipe),
    )
    model, judgement = rehearsal.bequeath(model) if rehearsal else model, None
    if benchmark.files or benchmark.quiet:
        others = rehearsal.unlike(held=True) if rehearsal else None
        model, judgement = judge(model, held, others, false_per_hour=recipe.false_per_hour)
    model.save(out)
    return Outcome(model, judgement)


def _some(recipe: Recipe) -> int:
    """Scenes that stand for the whole run."""
    return min(SCENES, SCENES_PER_CLASS * max(3, len(recipe.sounds.classes)), recipe.steps * recipe.scenes)


def _require_writable(out: Path) -> None:
    """Now, and not after the training."""
    with replacing(probe := out.with_name(f".{out.name}.probe")):
        pass
    probe.unlink(missing_ok=True)  # another process of the run may have been quicker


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
