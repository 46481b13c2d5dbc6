"""Labelled packets that a model carries from training, so that it can learn more without the recordings."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from earmark.bundle import DAMAGE, Model
from earmark.errors import EarmarkError
from earmark.sensor import payload
from earmark.sensor.quantiser import Sketch
from earmark.settings import SensorSettings

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Memory:
    """Scenes of a few windows in a row, in no order. Nothing that a home hears is ever added."""

    payloads: NDArray[np.uint8]  # (scenes, windows, bytes), padded
    sizes: NDArray[np.uint8]  # (scenes, windows)
    categories: Flags  # (scenes, windows, steps, categories): the sounds in the foreground
    class_of_category: Flags  # (categories, classes): the classes that were trained, which come first

    @classmethod
    def of(cls, model: Model) -> Self:
        try:
            arrays = safetensors.numpy.load(model.memory)
            count = len(arrays["class_of_category"])
            arrays["categories"] = np.unpackbits(arrays["categories"], -1, count).view(bool)
            return cls(**arrays)
        except DAMAGE as error:
            raise EarmarkError(f"{model.manifest.name}: has no memory of its training to learn by") from error

    def to_bytes(self) -> bytes:
        arrays = vars(self) | {"categories": np.packbits(self.categories, -1)}
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    def __len__(self) -> int:
        return len(self.payloads)

    def __getitem__(self, scenes: slice | NDArray[np.intp]) -> Self:
        by_scene = (getattr(self, field.name)[scenes] for field in fields(self)[:-1])
        return type(self)(*by_scene, self.class_of_category)

    @property
    def classes(self) -> Flags:
        """(scenes, windows, steps, classes)"""
        return self.categories.astype(np.float32) @ self.class_of_category > 0

    def sketch(self, settings: SensorSettings) -> Sketch:
        """Of every window, scene after scene."""
        rows = zip(self.payloads.reshape(self.sizes.size, -1), self.sizes.flat, strict=True)
        return payload.unpack([row[:size].tobytes() for row, size in rows], settings)
