"""Sounds as unit vectors, whose products say how alike they are."""

import numpy as np
from numpy.typing import NDArray

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.learning.memory import Flags
from earmark.learning.recall import recall


def directions(
    model: Model, embeddings: Floats, active: Flags, owners: NDArray[np.intp], count: int
) -> Floats:
    """(count, width): for each sound, the mean of its windows' `active` steps."""
    sums = np.zeros((count, embeddings.shape[2]), np.float32)
    white = affine(embeddings, recall(model.unadapted).whitening)
    np.add.at(sums, owners, np.einsum("ws,wsd->wd", active.astype(np.float32), white))
    return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))
