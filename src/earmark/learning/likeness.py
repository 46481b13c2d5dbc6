"""Sounds as unit vectors, whose products say how alike they are."""

import numpy as np

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.learning.recall import whitening


def directions(embeddings: Floats, model: Model) -> Floats:
    white = affine(embeddings, whitening(model))
    return np.asarray(white / (np.linalg.norm(white, axis=-1, keepdims=True) + 1e-9))
