"""Labelled packets that a model carries from training, so that it can learn more without the recordings."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from earmark.archive import DAMAGE
from earmark.arrays import Flags
from earmark.bundle import Model
from earmark.errors import EarmarkError
from earmark.learning.windows import Windows
from earmark.sensor import payload
from earmark.sensor.quantiser import Sketch
from earmark.settings import SensorSettings


@dataclass(frozen=True)
class Memory:
    """Scenes of a few windows in a row, in no order. Nothing that a home hears is ever added."""

    payloads: NDArray[np.uint8]  # (scenes, windows, bytes), padded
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
        return replace(self, payloads=self.payloads[scenes], categories=self.categories[scenes])

    @property
    def classes(self) -> Flags:
        """(scenes, windows, steps, classes)"""
        return self.categories.astype(np.float32) @ self.class_of_category > 0

    def sketch(self, settings: SensorSettings) -> Sketch:
        """Of every window, scene after scene."""
        return payload.unpack([row.tobytes() for scene in self.payloads for row in scene], settings)

    def windows(self, model: Model) -> Windows:
        """In the same order."""
        return Windows.of_scenes(([row.tobytes() for row in scene] for scene in self.payloads), model)
