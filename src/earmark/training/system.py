"""Sensor and gateway as one differentiable whole, with the real quantiser between them."""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmark.arrays import Backend
from earmark.features import LogMel
from earmark.nets.context import LOOK_BACK, Context
from earmark.nets.selector import TrainableSelector
from earmark.nets.trunk import Trunk
from earmark.sensor.quantiser import Quantiser
from earmark.training import distortion
from earmark.training.recipe import Recipe

RARE = -4.0  # the logit that scores start from


class Received(NamedTuple):
    levels: Tensor  # (packets, frames, bands)
    peaks: Tensor  # (packets,)
    selected: Tensor  # (packets, blocks), as ones and zeros
    attention: Tensor  # (packets, blocks)


class System(nn.Module):
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__()
        self.recipe, network = recipe, recipe.network
        self.log_mel = LogMel(recipe.sensor, Backend(torch, device))
        self.quantiser = Quantiser(recipe.sensor, Backend(torch, device))
        self.selector = TrainableSelector(recipe.sensor, device)
        self.trunk = Trunk(recipe.sensor, channels=network.channels, width=network.width)
        self.trunk.requires_grad_(not recipe.freeze_trunk)
        self.context = Context(width=network.width, dropout=network.dropout)
        self.head = nn.Linear(network.width, len(recipe.sounds.classes))
        nn.init.constant_(self.head.bias, RARE)
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.trunk.train(mode and not self.recipe.freeze_trunk)  # or batch norm would still drift
        return self

    def send(self, samples: Tensor) -> Received:
        """(scenes, samples) through the sensor and back out of the packets."""
        sensor = self.recipe.sensor
        frames = self.log_mel(samples.reshape(-1, sensor.window))
        if self.training:
            by_scene = frames.view(len(samples), -1, sensor.bands)
            frames = distortion.reshape_spectrum(by_scene, self.recipe.distortion).view_as(frames)
        peaks, levels = self.quantiser.normalise(frames)
        selected, attention = self.selector(levels)
        restored = self.quantiser.restore(self.quantiser.quantise(peaks, levels, selected))
        # Top-k has no gradient. This term is zero, but tells the selector where the lost detail was missed.
        rivalry = attention - attention.mean(1, keepdim=True)
        nudge = (rivalry - rivalry.detach()).repeat_interleave(sensor.block, 1)[:, :, None]
        return Received(restored + nudge * (levels - restored), peaks, selected.float(), attention)

    def embed(self, received: Received, *, scenes: int) -> Tensor:
        """(packets, steps, width). Each scene's packets are in order."""
        levels, settings = received.levels, self.recipe.distortion
        with torch.autocast(levels.device.type, torch.bfloat16):
            features = self.trunk(
                distortion.mask(levels, settings) if self.training else levels, received.selected
            )
            features, peaks = _with_past(features, scenes, 0), _with_past(received.peaks, scenes, -1)
            if self.training:
                peaks[:, :-1].masked_fill_(torch.rand_like(peaks[:, :-1]) < settings.lost_packets, -1)
            embeddings: Tensor = self.context(features, peaks)
        return embeddings.float()


def _with_past(values: Tensor, scenes: int, missing: float) -> Tensor:
    """(packets, ...) to (packets, LOOK_BACK + 1, ...)."""
    by_scene = torch.unflatten(values, 0, (scenes, -1))
    padded = functional.pad(by_scene, (0, 0) * (values.ndim - 1) + (LOOK_BACK, 0), value=missing)
    windows = by_scene.shape[1]
    return torch.stack([padded[:, at : at + windows] for at in range(LOOK_BACK + 1)], 2).flatten(0, 1)
