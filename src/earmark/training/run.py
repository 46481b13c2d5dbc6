"""One run from start to end: load the clips, fit, export, choose thresholds, save."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from earmark.bundle import Model
from earmark.data.bank import OVERSAMPLING, Bank
from earmark.data.corpus import list_clips, load_clips
from earmark.data.mixing import Mixer
from earmark.evaluation import Benchmark
from earmark.files import replacing
from earmark.nets.context import STEPS
from earmark.training import imagenet, teacher
from earmark.training.ancestry import Ancestry
from earmark.training.export import export
from earmark.training.loop import fit
from earmark.training.objective import Objective
from earmark.training.recipe import Recipe
from earmark.training.system import System
from earmark.training.thresholds import choose_thresholds

CALIBRATION_SCENES = 48


def train(
    recipe: Recipe,
    corpora: Sequence[Path],
    out: Path,
    *,
    device: torch.device,
    validation: Benchmark | None = None,
    yamnet: Path | None = None,
    resnet: Path | None = None,
    ancestry: Ancestry | None = None,
) -> Model:
    """Progress is kept beside `out` until the model is saved, and the same call resumes from there."""
    checkpoint = out.with_name(f"{out.name}.checkpoint")
    with replacing(probe := out.with_name(f".{out.name}.probe")):
        pass  # an unwritable folder should fail now, not after the training
    probe.unlink()
    if validation:
        validation.truth_for(list(recipe.sounds.classes))  # and so should labels that fit no class
    if ancestry:
        recipe = ancestry.adapt(recipe)
    licences = list(recipe.licences)
    licences += [module.LICENCE for module, path in ((teacher, yamnet), (imagenet, resnet)) if path]
    recipe = replace(recipe, licences=tuple(dict.fromkeys(licences)))

    torch.backends.cudnn.benchmark = True
    torch.manual_seed(recipe.seed)
    system = System(recipe, device)
    objective = Objective(system).to(device)
    if resnet:
        imagenet.start_from_resnet(system.trunk, resnet)
    if ancestry:
        ancestry.pass_on(system)
    ask = teacher.Teacher(yamnet, recipe.sensor, device) if yamnet else None
    clips = load_clips(corpora, recipe.sounds, rate=recipe.sensor.rate * OVERSAMPLING, seed=recipe.seed)
    bank = Bank(clips, recipe.sounds, rate=recipe.sensor.rate, device=device)
    mix = Mixer(bank, recipe.sensor, recipe.variety, steps_per_window=STEPS)

    def losses() -> dict[str, Tensor]:
        scenes = mix(recipe.scenes)
        terms: dict[str, Tensor] = objective(scenes, ask(scenes.clean) if ask else None)
        return terms

    files = [*list_clips(corpora, recipe.sounds), ("teacher", yamnet), ("resnet", resnet)]
    fit(objective, losses, recipe, checkpoint, inputs=_fingerprint(files, ancestry))
    torch.manual_seed(recipe.seed)
    with torch.no_grad():
        model = export(system, system.send(mix(CALIBRATION_SCENES).samples), name=out.stem)
    if validation:
        model = choose_thresholds(model, validation, false_per_hour=recipe.false_per_hour)
    model.save(out)
    checkpoint.unlink()
    return model


def _fingerprint(files: Sequence[tuple[str, Path | None]], ancestry: Ancestry | None) -> str:
    """Of the files' roles and contents but not their names, so that a run may move to another machine."""
    digest = hashlib.sha256()
    for role, path in files:
        digest.update(role.encode() + (path.read_bytes() if path else b""))
    if ancestry:
        digest.update(bytes([ancestry.new_sensor_half]))
        for model in filter(None, (ancestry.parent, ancestry.blend_with)):
            digest.update(model.trainable)
    return digest.hexdigest()
