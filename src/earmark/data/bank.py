"""All clips in one tensor, with when each is active and how often it is drawn."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from earmark.data import synthetic
from earmark.data.activity import TICKS_PER_SECOND, activity
from earmark.data.corpus import Clip, Sounds

OVERSAMPLING = 2  # so that reading between samples by straight lines is clean
ANCHORS = 16
STEADY_SECONDS = 4

DISTRACTOR_SHARE = 0.28  # of the foreground
MACHINE_SHARE = 0.04  # backgrounds that switch on and off, so that an onset alone is no event
SYNTHETIC_WEIGHT = 0.2  # beside a recorded category of the same class


class Bank:
    """Each clip has unit power while it is active. Times are in seconds from the clip's start."""

    def __init__(self, clips: Sequence[Clip], sounds: Sounds, *, rate: int, device: torch.device) -> None:
        self.rate = rate * OVERSAMPLING
        self.tick = self.rate // TICKS_PER_SECOND
        waves, actives, anchors = [], [], []
        for clip in clips:
            wave = np.trim_zeros(
                np.where(abs(clip.samples) > 1e-5 * abs(clip.samples).max(), clip.samples, 0)
            )
            wave = np.pad(wave - wave.mean(), (0, -len(wave) % self.tick))
            active = activity(wave, self.tick, noisy=sounds.noisy)
            waves.append(wave / np.sqrt((wave.reshape(-1, self.tick)[active] ** 2).mean() + 1e-20))
            actives.append(active)
            anchors.append(np.quantile(np.flatnonzero(active), np.linspace(0, 0.7, ANCHORS), method="lower"))

        def tensor(values: object, dtype: torch.dtype | None = None) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=dtype, device=device)

        self.samples = tensor(np.concatenate([*waves, [0]], dtype=np.float16))
        self.active = tensor(np.concatenate(actives))
        self.lengths = tensor([len(wave) for wave in waves])
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.anchors = tensor(anchors, torch.float32) / TICKS_PER_SECOND  # where an excerpt may begin
        names = [clip.category for clip in clips]
        self.categories = tensor([sounds.categories.index(name) for name in names])
        self.foreground_odds, self.background_odds = (tensor(o, torch.float32) for o in _odds(names, sounds))
        named = {name for label in sounds.far_off or sounds.classes for name in sounds.classes[label]}
        far_off = [
            name in named and (bool(sounds.far_off) or active.sum() >= STEADY_SECONDS * TICKS_PER_SECOND)
            for name, active in zip(names, actives, strict=True)
        ]
        self.far_off_odds = self.foreground_odds * tensor(far_off) if any(far_off) else None
        self.class_of_category = tensor(sounds.class_of_category, torch.float32)

    def read(self, clips: Tensor, seconds: Tensor) -> Tensor:
        """(clips,) and (clips, times) to the samples at those times. A clip repeats past its end."""
        position = seconds * self.rate % self.lengths[clips, None]
        index = position.int() + self.starts[clips, None].int()
        before, after = self.samples[index], self.samples[1:][index.clamp(max=len(self.samples) - 2)]
        return torch.lerp(before.float(), after.float(), position.frac())

    def is_active(self, clips: Tensor, seconds: Tensor) -> Tensor:
        ticks = (seconds * TICKS_PER_SECOND).long() % (self.lengths[clips, None] // self.tick)
        return self.active[ticks + self.starts[clips, None] // self.tick]


def _odds(names: Sequence[str], sounds: Sounds) -> tuple[list[float], list[float]]:
    """How often a class is drawn does not depend on how many clips it has."""
    counts = Counter(names)
    foreground: dict[str, float] = {}
    emphasis = {label: sounds.weights.get(label, 1) for label in sounds.classes}
    for label, group in sounds.classes.items():
        weights = {name: SYNTHETIC_WEIGHT if name in synthetic.SOUNDS else 1 for name in group}
        share = (1 - DISTRACTOR_SHARE - MACHINE_SHARE) * emphasis[label] / sum(emphasis.values())
        foreground |= {name: share * weight / sum(weights.values()) for name, weight in weights.items()}
    foreground |= {name: DISTRACTOR_SHARE / len(sounds.distractors) for name in sounds.distractors}
    foreground |= {name: MACHINE_SHARE / len(sounds.backgrounds) for name in sounds.backgrounds}
    return (
        [foreground[name] / counts[name] for name in names],
        [(name in sounds.backgrounds) / counts[name] for name in names],
    )
