"""The study's soundscapes, mixed once: mixing takes longer than a narrow network's training step."""

from functools import cache
from pathlib import Path

import torch
from tqdm import tqdm

from earmark.arrays import Backend
from earmark.data.bank import OVERSAMPLING, Bank
from earmark.data.clips import load_clips
from earmark.data.mixing import Mixer
from earmark.features import LogMel
from earmark.files import replacing

SHARD = 1000  # scenes
AT_ONCE = 10
SHARES = 4  # the mixer's labels are whole quarters


def stock(recipe, data: Path, work: Path, scenes: int):
    """Frames, classes and categories of `scenes` soundscapes, as bytes."""

    @cache
    def mixer():
        corpora = [data / name for name in ("esc50", "kitchen20", "speech")]
        clips = load_clips(corpora, recipe.sounds, rate=recipe.sensor.rate * OVERSAMPLING, seed=0)
        bank = Bank(clips, recipe.sounds, rate=recipe.sensor.rate, device=torch.device("cpu"))
        return Mixer(bank, recipe.sensor, recipe.variety, steps_per_window=recipe.sensor.frames // 2)

    log_mel = LogMel(recipe.sensor, Backend(torch))

    def some():
        mixed = mixer()(AT_ONCE)
        frames = log_mel(mixed.samples.reshape(-1, recipe.sensor.window))
        by_scene = frames.view(AT_ONCE, -1, recipe.sensor.bands)
        return by_scene.byte(), (mixed.classes * SHARES).byte(), (mixed.categories * SHARES).byte()

    paths = [work / f"soundscapes-{number}.pt" for number in range(-(-scenes // SHARD))]
    for number, path in enumerate(tqdm(paths, "mixing", unit="shard", disable=None)):
        if not path.exists():
            torch.manual_seed(number)
            with replacing(path) as file:
                torch.save(_joined(some() for _ in range(SHARD // AT_ONCE)), file)
    return _joined(map(torch.load, paths))


def _joined(parts):
    return [torch.cat(column) for column in zip(*parts, strict=True)]
