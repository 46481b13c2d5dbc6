"""A model's memory as the model hears it now. It is in parts, of which one is kept for judging."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.errors import EarmarkError
from earmark.learning.memory import Flags, Memory
from earmark.learning.windows import Windows

PARTS = 4
JUDGING = 1  # the part that nothing learns from
SCENES = 400  # in a part, at the most
FLOOR = 0.05  # of the mean variance, added in every direction before whitening


@dataclass(frozen=True)
class Recall:
    """Equal for models that give equal embeddings."""

    hearing: tuple[bytes, ...]
    part: int
    model: Model = field(compare=False)

    @cached_property
    def memory(self) -> Memory:
        memory = Memory.of(self.model)
        if len(memory) < PARTS:
            raise EarmarkError(
                f"{self.model.manifest.name}: remembers too little of its training to learn by"
            )
        return memory[np.random.default_rng(0).permutation(len(memory))[self.part :: PARTS][:SCENES]]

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
    def classless(self) -> Flags:
        """(packets,): those whose whole scene holds backgrounds and other sounds alone."""
        return np.asarray(~self.memory.classes.max((1, 2, 3))[self.windows.streams])


def recall(model: Model, part: int = 0) -> Recall:
    microphones = model.learned.signatures.tobytes(), model.learned.equalisers.tobytes()
    return _first(Recall((model.trunk, model.context, model.memory, *microphones), part, model))


def taught(model: Model) -> Flags:
    """(classes,): those that came after training, of which the memory knows nothing."""
    trained: int = recall(model.unadapted).memory.class_of_category.shape[1]
    return np.arange(len(model.labels)) >= trained


def whitening(model: Model) -> Floats:
    """(width + 1, width): an affine map, that takes the mean and correlation out of remembered embeddings."""
    return _whitening(recall(model.unadapted)) if model.whitening is None else model.whitening


def surveyed(model: Model) -> Model:
    """With the whitening of its whole memory, which beats that of a part but takes too long for teaching."""
    if len(Memory.of(model)) < PARTS:
        return model
    return replace(model, whitening=_whitening(*(recall(model.unadapted, part) for part in range(PARTS))))


@lru_cache(maxsize=1)
def _whitening(*parts: Recall) -> Floats:
    steps = np.concatenate(
        [np.concatenate(part.embeddings[:, ::3]) for part in parts]
    )  # odd and even steps differ
    variances, axes = np.linalg.eigh(np.cov(steps.T))
    scaled = axes / np.sqrt(variances + FLOOR * variances.mean() + 1e-9)
    return np.vstack([scaled, -steps.mean(0) @ scaled]).astype(np.float32)


@lru_cache(maxsize=PARTS + 2)
def _first(of_its_equals: Recall) -> Recall:
    return of_its_equals
