"""Gives a model its memory: some of training's mixes, as the packets that its sensor would send."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from torch import Tensor

from earmark.bundle import Model
from earmark.data.mixing import Scenes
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
    padded = np.frombuffer(b"".join(payload.ljust(size, b"\0") for payload in payloads), np.uint8)
    memory = Memory(
        padded.reshape(scenes, windows, size),
        np.concatenate(categories).reshape(scenes, windows, -1, len(class_of_category)),
        class_of_category.cpu().numpy() > 0,
    )
    return replace(model, memory=memory.to_bytes(), whitening=None)
