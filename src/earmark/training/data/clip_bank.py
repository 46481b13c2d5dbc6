"""Holds all clips in one tensor, with the times at which each is active and its odds of being drawn."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from earmark.common.arrays import Floats
from earmark.datasets.activity_detection import TICKS_PER_SECOND, activity
from earmark.datasets.clips import SYNTHETIC, Clip, SoundSettings
from earmark.datasets.synthetic_signals import RHYTHMIC, SIGNALS

OVERSAMPLING = 2  # It keeps linear interpolation between samples from distorting the sound.
ANCHORS = 16
STEADY_SECONDS = 4

DISTRACTOR_SHARE = 0.28  # of the foreground
# Background sounds also switch on and off, so that the model does not take every onset for an event.
MACHINE_SHARE = 0.06
UNLABELLED_SHARE = 0.2  # Unlabelled clips also take the distractors' share, if there are none.
SYNTHETIC_CLIPS = 10  # A synthetic category counts for as much as this many recorded clips.
MOST_CLIPS = 400  # More clips than this make a category no likelier.


class ClipBank:
    """The training clips, each scaled to unit power while active. Times are seconds from a clip's start."""

    def __init__(
        self, clips: Iterable[Clip], sounds: SoundSettings, *, rate: int, device: torch.device
    ) -> None:
        self.rate = rate * OVERSAMPLING
        self.tick = self.rate // TICKS_PER_SECOND
        samples = bytearray()  # It grows in place, so no clip is held twice.
        names, actives, anchors = [], [], []
        for clip in clips:
            wave, active = _levelled(clip.samples, self.tick, noisy=sounds.noisy)
            samples += torch.from_numpy(wave).half().numpy().data
            names.append(clip.category)
            actives.append(active)
            anchors.append(np.quantile(np.flatnonzero(active), np.linspace(0, 0.7, ANCHORS), method="lower"))
        samples += np.zeros(2, np.float16).data  # `read` interpolates with the next sample.

        def tensor(values: object, dtype: torch.dtype | None = None) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=dtype, device=device)

        self.samples = torch.frombuffer(samples, dtype=torch.float16).to(device)
        self.active = tensor(np.concatenate(actives))
        self.lengths = tensor([len(active) * self.tick for active in actives])
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.anchors = tensor(anchors, torch.float32) / TICKS_PER_SECOND  # where an excerpt may begin
        self.categories = tensor([sounds.categories.index(name) for name in names])
        self.foreground_odds, self.background_odds = (tensor(o, torch.float32) for o in _odds(names, sounds))
        named = {name for label in sounds.far_off or sounds.classes for name in sounds.classes[label]}
        far_off = [
            name in named and (bool(sounds.far_off) or active.sum() >= STEADY_SECONDS * TICKS_PER_SECOND)
            for name, active in zip(names, actives, strict=True)
        ]
        self.far_off_odds = self.foreground_odds * tensor(far_off) if any(far_off) else None
        self.class_of_category = tensor(sounds.class_of_category, torch.float32)

        def flags(categories: Collection[str]) -> Tensor:
            return tensor([[name in categories] for name in names])

        self.exact, self.rhythmic, self.played = flags(SIGNALS), flags(RHYTHMIC), flags(sounds.played)
        lasting = (category for label in sounds.steady for category in sounds.classes[label])
        self.steady = flags({*lasting, *sounds.backgrounds})

    def read(self, clips: Tensor, seconds: Tensor) -> Tensor:
        """Returns the samples of `clips` at `seconds`, which is (clips, times). A clip loops past its end."""
        position, lengths = seconds * self.rate, self.lengths[clips, None]
        position.sub_((position / lengths).floor_().mul_(lengths)).clamp_(min=0)  # `%` is far slower
        index = position.long().add_(self.starts[clips, None]).flatten()
        before, after = (self.samples[lead:].index_select(0, index).view_as(position) for lead in (0, 1))
        return torch.lerp(before.float(), after.float(), position.frac())

    def is_active(self, clips: Tensor, seconds: Tensor) -> Tensor:
        ticks = (seconds * TICKS_PER_SECOND).long() % (self.lengths[clips, None] // self.tick)
        return self.active[ticks + self.starts[clips, None] // self.tick]


def _levelled(samples: Floats, tick: int, *, noisy: bool) -> tuple[Floats, NDArray[np.bool_]]:
    """Trims digital silence, pads to whole ticks and scales to unit power. Also returns the active ticks."""
    heard = (size := abs(samples)) > 1e-5 * size.max()
    wave = (samples * heard)[heard.argmax() : len(heard) - heard[::-1].argmax()]
    wave = np.pad(wave - wave.mean(), (0, -len(wave) % tick))
    active = activity(wave, tick, noisy=noisy)
    return wave / np.sqrt((wave.reshape(-1, tick)[active] ** 2).mean() + 1e-20), active


def _odds(names: Sequence[str], sounds: SoundSettings) -> tuple[list[float], list[float]]:
    """Returns each clip's odds of being drawn as foreground, and as background.

    A class's total does not depend on how many clips it has. Within a class, or among the distractors, a
    category's share grows with the root of its number of clips.
    """
    counts, own_class = Counter(names), sounds.own_class
    emphasis = {label: sounds.weights.get(label, 1) for label in sounds.classes}
    shares: list[tuple[Sequence[str], float]] = [
        (sounds.distractors, DISTRACTOR_SHARE),
        (sounds.backgrounds, MACHINE_SHARE),
        (sounds.unlabelled, UNLABELLED_SHARE + DISTRACTOR_SHARE * (not sounds.distractors)),
    ]
    for label, group in sounds.classes.items():
        share = (1 - DISTRACTOR_SHARE - MACHINE_SHARE) * emphasis[label] / sum(emphasis.values())
        shares.append(([name for name in group if own_class[name] == label], share))
    foreground: dict[str, float] = {}
    for categories, share in shares:
        sizes = {name: SYNTHETIC_CLIPS if name in SYNTHETIC else counts[name] for name in categories}
        weights = {name: min(min(size, MOST_CLIPS) ** 0.5, size / 3) for name, size in sizes.items() if size}
        foreground |= {name: share * weight / sum(weights.values()) for name, weight in weights.items()}
    return (
        [foreground[name] / counts[name] for name in names],
        [(name in sounds.backgrounds) / counts[name] for name in names],
    )
