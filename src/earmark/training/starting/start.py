"""What a run starts from: nothing, a model, an experiment or ResNet-18."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import torch

from earmark.nets.trunk import Trunk
from earmark.training import experiment
from earmark.training.recipe import Recipe
from earmark.training.starting import imagenet
from earmark.training.starting.ancestry import Ancestry
from earmark.training.starting.rehearsal import Rehearsal
from earmark.training.system import System

FEWEST_REMEMBERED = 64


@dataclass(frozen=True)
class Start:
    """One of these at the most."""

    ancestry: Ancestry | None = None
    experiment: Path | None = None
    resnet: Path | None = None

    def adapt(self, recipe: Recipe) -> Recipe:
        """With the licences that come with the weights."""
        recipe = self.ancestry.adapt(recipe) if self.ancestry else recipe
        inherited = experiment.Experiment.read(self.experiment).recipe.licences if self.experiment else ()
        licences = (*recipe.licences, *inherited, *[imagenet.LICENCE] * bool(self.resnet))
        return replace(recipe, licences=tuple(dict.fromkeys(licences)))

    def pass_on(self, system: System) -> None:
        if self.ancestry:
            self.ancestry.pass_on(system)
        if self.experiment:
            experiment.start_from(system, self.experiment)
        if self.resnet:
            imagenet.start_from_resnet(cast(Trunk, system.trunk), self.resnet)

    def rehearsal(self, recipe: Recipe, device: torch.device) -> Rehearsal | None:
        """Packets mean nothing under other sensor settings."""
        parent = self.ancestry.parent if self.ancestry else None
        if not (recipe.rehearsed and parent and parent.memory and parent.manifest.sensor == recipe.sensor):
            return None
        return Rehearsal(parent, device, most=max(FEWEST_REMEMBERED, recipe.steps * recipe.rehearsed))

    def fingerprint(self) -> bytes:
        if self.ancestry:
            models = filter(None, (self.ancestry.parent, self.ancestry.blend_with))
            return bytes([self.ancestry.new_sensor_half]) + b"".join(m.trainable + m.memory for m in models)
        return path.read_bytes() if (path := self.experiment or self.resnet) else b""


NOTHING = Start()
