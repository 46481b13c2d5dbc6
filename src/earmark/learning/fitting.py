"""Trains the hidden layer beside the head, by Adam in NumPy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import logistic
from earmark.learning.recall import recall

HIDDEN = 128
STEPS = 300
BATCH = 256  # steps of sound from each lesson
LEARNING_RATE = 0.01
DECAY = 0.003


class Lesson(NamedTuple):
    embeddings: Floats  # (steps, width)
    targets: Floats  # (steps, classes), from 0 to 1
    weights: Floats  # the same shape; 0 where the target is unknown

    @classmethod
    def of(cls, embeddings: np.ndarray, targets: np.ndarray, weights: np.ndarray | float) -> "Lesson":
        """From arrays with any number of leading axes."""
        arrays = embeddings, targets, np.broadcast_to(weights, targets.shape)
        return cls(*(np.asarray(array, np.float32).reshape(-1, array.shape[-1]) for array in arrays))


def fit(model: Model, lessons: Sequence[Lesson], *, share: float = 1.0) -> Model:
    """Goes that `share` of the way from the present weights to those that fit the lessons."""
    learned, rng = model.learned, np.random.default_rng(0)
    lessons = [lesson for lesson in lessons if len(lesson.embeddings)]
    whitening = recall(model.unadapted).whitening  # steps go much further in that space
    basis = np.column_stack([whitening, np.arange(len(whitening)) == len(whitening) - 1]).astype(np.float32)
    if learned.inner.size:
        start = [np.linalg.solve(basis, learned.inner), learned.outer]
    else:
        inner = rng.normal(0, len(basis) ** -0.5, (len(basis), HIDDEN)).astype(np.float32)
        start = [inner, np.pad(learned.outer, ((HIDDEN, 0), (0, 0)))]
    inner, outer = weights = [array.copy() for array in start]
    means, squares = [0 * array for array in start], [0 * array for array in start]
    for step in range(1, STEPS + 1):
        drawn = ((lesson, rng.integers(len(lesson.targets), size=BATCH)) for lesson in lessons)
        parts = zip(*([array[rows] for array in lesson] for lesson, rows in drawn), strict=True)
        embeddings, targets, counted = map(np.concatenate, parts)
        white = affine(embeddings, whitening)
        hidden = affine(white, inner).clip(0)
        errors = (
            (logistic(affine(embeddings, model.head) + affine(hidden, outer)) - targets) * counted / BATCH
        )
        gradients = (
            _gradient(white, errors @ outer[:-1].T * (hidden > 0), DECAY / 10 * inner),
            _gradient(hidden, errors, DECAY * outer),
        )
        pace = LEARNING_RATE * (1 - step / STEPS) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        for array, gradient, mean, square in zip(weights, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            array -= pace * mean / (np.sqrt(square) + 1e-6)
    inner, outer = (old + share * (new - old) for old, new in zip(start, weights, strict=True))
    return replace(model, adaptation=replace(learned, inner=basis @ inner, outer=outer))


def _gradient(inputs: Floats, errors: Floats, decay: Floats) -> Floats:
    return np.vstack([inputs.T @ errors + decay[:-1], errors.sum(0)])
