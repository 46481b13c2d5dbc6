"""Gives a model its memory: some of training's mixes, as the packets that its sensor would send."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.data.clips import WARPED
from earmark.data.mixing import Scenes
from earmark.detector.networks import networks_of
from earmark.learning import speech
from earmark.learning.memory import Memory
from earmark.sensor.stream import Sensor

SCENES = 1600  # a megabyte
BATCH = 8


def remember(
    model: Model, draw: Callable[[int], Scenes], class_of_category: Tensor, *, scenes: int = SCENES
) -> Model:
    payloads, categories = [], []
    for done in range(0, scenes, BATCH):
        batch = draw(min(BATCH, scenes - done))
        packets = Sensor(model, every_window=True).push(batch.samples.cpu().numpy().ravel())
        payloads += [packet.payload for packet in packets]
        categories.append((batch.categories >= 0.5).cpu().numpy())
    size, windows = model.manifest.sensor.payload_bytes, len(payloads) // scenes
    memory = Memory(
        _padded(payloads, (scenes, windows, size)),
        np.concatenate(categories).reshape(scenes, windows, -1, len(class_of_category)),
        class_of_category.cpu().numpy() > 0,
    )
    return replace(model, memory=memory.to_bytes(), whitening=None)


def without_words(model: Model, categories: Sequence[str]) -> Model:
    """Blurs what a gateway would blur, so that the model can be shared. `categories` name the memory's."""
    memory, settings = Memory.of(model), model.manifest.sensor
    judge, windows = speech.judge_for(settings), memory.windows(model)
    # The judge knows no speech at a quarter of its speed, and anyone can undo that.
    warped = memory.categories[..., [name == WARPED for name in categories]]
    suspect = warped.max((1, 2, 3), initial=False)[windows.streams] | (not judge)
    if judge:
        suspect |= [speech.may_hold_words(scores, judge) for scores in scores_in(memory, judge)]
    payloads = [
        (speech.blur(packet, settings) if secret else packet).payload
        for packet, secret in zip(windows.packets, suspect, strict=True)
    ]
    memory = replace(memory, payloads=_padded(payloads, memory.payloads.shape))
    return replace(model, memory=memory.to_bytes())


def scores_in(memory: Memory, model: Model) -> Floats:
    """(packets, steps, classes), scene after scene."""
    return networks_of(model).scores(memory.windows(model).embeddings(model))


def _padded(payloads: Sequence[bytes], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(each.ljust(shape[-1], b"\0") for each in payloads), np.uint8).reshape(shape)
