"""A starting model's memory, as sounds that are none of the new classes and must raise nothing."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from earmark.bundle import Model
from earmark.data.bank import OVERSAMPLING
from earmark.data.clips import Clip
from earmark.features import decibels, filterbank
from earmark.learning.memory import Memory
from earmark.nets.interface import Received
from earmark.sensor.quantiser import Quantiser
from earmark.training.recipe import Recipe
from earmark.training.system import System

BACKGROUND = "remembered:background"
BACKGROUND_CLIPS = 150
HELD_SHARE = 0.15  # of the memory, for thresholds
EASY_ODDS = 0.1  # of drawing a scene that is nothing like any class, beside 1 for one that is taken for one


class Rehearsal:
    def __init__(self, parent: Model, device: torch.device, *, most: int) -> None:
        memory = Memory.of(parent)[:most]
        held = round(len(memory) * HELD_SHARE)
        self.parent, self._held, self.memory = parent, memory[:held], memory[held:]
        self._sensor, self._device = parent.manifest.sensor, device
        self._quantiser = Quantiser(self._sensor)
        self.alike = np.zeros((len(memory.class_of_category), 1), bool)  # (categories, new classes)
        self.mistaken = torch.zeros(len(self.memory))  # each scene's highest score, before training

    def adapt(self, recipe: Recipe) -> Recipe:
        """With a category for `backgrounds`."""
        return replace(
            recipe, sounds=replace(recipe.sounds, backgrounds=(*recipe.sounds.backgrounds, BACKGROUND))
        )

    def received(self, scenes: Memory) -> Received:
        sketch = scenes.sketch(self._sensor)
        arrays = self._quantiser.restore(sketch), sketch.peak, sketch.selected
        levels, peaks, selected = (torch.tensor(a, dtype=torch.float32, device=self._device) for a in arrays)
        return Received(levels, peaks, selected)

    def negative(self, scenes: Memory) -> Tensor:
        """(scenes, classes): where a scene holds nothing that may be that very class."""
        return torch.tensor(~(scenes.categories.any((1, 2)) @ self.alike), device=self._device)

    def loss(self, system: System, count: int) -> Tensor:
        scenes = self.memory[torch.multinomial(EASY_ODDS + self.mistaken, count, replacement=True).numpy()]
        logits = system.head(system.embed(self.received(scenes), scenes=count))
        losses = functional.softplus(logits).view(count, -1, logits.shape[2])
        return (losses * self.negative(scenes)[:, None]).mean() * count / system.recipe.scenes

    def unlike(self, *, held: bool) -> Memory:
        """The scenes that are surely none of the classes."""
        scenes = self._held if held else self.memory
        return scenes[np.flatnonzero(self.negative(scenes).all(1).cpu().numpy())]

    def bequeath(self, model: Model) -> Model:
        """Adds as many of them to its memory as that holds, so that what it learns later stays quiet too."""
        own = Memory.of(model)
        old = self.unlike(held=False)[: len(own)]
        ours, theirs = len(own.class_of_category), len(old.class_of_category)
        steps = ((0, 0),) * 3
        memory = Memory(
            np.concatenate([own.payloads, old.payloads]),
            np.concatenate(
                [np.pad(own.categories, (*steps, (0, theirs))), np.pad(old.categories, (*steps, (ours, 0)))]
            ),
            np.pad(own.class_of_category, ((0, theirs), (0, 0))),
        )
        return replace(model, memory=memory.to_bytes())

    def backgrounds(self) -> list[Clip]:
        """Noise in the shape of the scenes with no foreground. Or real rooms would only ever mean no."""
        sensor = self._sensor
        empty = np.flatnonzero(~self.memory.categories.any((1, 2, 3)))[:BACKGROUND_CLIPS]
        filters = torch.tensor(filterbank(sensor), dtype=torch.float32)
        size, hop = sensor.fft * OVERSAMPLING, sensor.hop * OVERSAMPLING
        taper, clips = torch.hann_window(size), []
        for scene in empty:
            sketch = self.memory[scene : scene + 1].sketch(sensor)
            frames = torch.tensor(self._quantiser.frames(sketch)[sketch.peak > 0]).float().flatten(0, 1)
            if len(frames):
                power = 10 ** (decibels(frames) / 10) / filters.sum(0) @ filters.T
                gains = functional.pad(power.sqrt(), (0, size // 2 + 1 - len(filters))).T
                noise = torch.stft(
                    torch.randn(hop * (len(frames) - 1)), size, hop, size, taper, return_complex=True
                )
                clips.append(Clip(BACKGROUND, torch.istft(noise * gains, size, hop, size, taper).numpy()))
        return clips
