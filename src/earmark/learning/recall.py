"""A model's memory as the model hears it now. One part is for learning, and another for judging."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.errors import EarmarkError
from earmark.learning.memory import Flags, Memory
from earmark.learning.windows import Windows

SCENES = 400  # in each part
FLOOR = 0.1  # of the mean variance, added in every direction before whitening


@dataclass(frozen=True)
class Recall:
    """Equal for models that give equal embeddings."""

    hearing: tuple[bytes, ...]
    judging: bool
    model: Model = field(compare=False)

    @cached_property
    def memory(self) -> Memory:
        memory = Memory.of(self.model)
        if len(memory) < 2:
            raise EarmarkError(
                f"{self.model.manifest.name}: remembers too little of its training to learn by"
            )
        return memory[np.random.default_rng(0).permutation(len(memory))[self.judging :: 2][:SCENES]]

    @cached_property
    def windows(self) -> Windows:
        return Windows.of_scenes(
            ([row.tobytes() for row in scene] for scene in self.memory.payloads), self.model
        )

    @cached_property
    def embeddings(self) -> Floats:
        """(packets, steps, width)"""
        return self.windows.embeddings(self.model)

    @cached_property
    def classes(self) -> Flags:
        """(packets, steps, trained classes)"""
        return np.concatenate(self.memory.classes)

    @cached_property
    def whitening(self) -> Floats:
        """(width + 1, width): an affine map, after which embeddings have no mean and little correlation."""
        steps = np.concatenate(self.embeddings[:, ::3])
        variances, axes = np.linalg.eigh(np.cov(steps.T))
        scaled = axes / np.sqrt(variances + FLOOR * variances.mean() + 1e-9)
        return np.vstack([scaled, -steps.mean(0) @ scaled]).astype(np.float32)


def recall(model: Model, *, judging: bool = False) -> Recall:
    microphones = model.learned.signatures.tobytes(), model.learned.equalisers.tobytes()
    return _first(Recall((model.trunk, model.context, model.memory, *microphones), judging, model))


@lru_cache(maxsize=4)
def _first(of_its_equals: Recall) -> Recall:
    return of_its_equals
