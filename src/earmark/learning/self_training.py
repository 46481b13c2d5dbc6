"""Lessons from unlabelled packets. The trained head is always the teacher, so mistakes cannot pile up."""

import numpy as np

from earmark.adaptation import affine
from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import logistic
from earmark.learning.backgrounds import quietest
from earmark.learning.fitting import Lesson
from earmark.learning.recall import recall
from earmark.learning.windows import Windows

BACKGROUND_WEIGHT = 0.5
REHEARSAL_WEIGHT = 1.0
SUPPORTED = 0.5  # of the threshold: enough, beside a window in which the class reached it
ABSENT = 0.25
REACH = 2  # windows


def trained_scores(embeddings: Floats, model: Model) -> Floats:
    return logistic(affine(embeddings, model.head))


def rehearsal(model: Model) -> Lesson:
    """On what it remembers, it should go on saying what it was trained to say."""
    embeddings = recall(model.unadapted).embeddings
    return Lesson.of(embeddings, trained_scores(embeddings, model), REHEARSAL_WEIGHT)


def lessons(model: Model, windows: Windows, embeddings: Floats) -> list[Lesson]:
    """The faint parts of a sound belong to its clear parts, and the quietest windows hold nothing."""
    strength = trained_scores(embeddings, model) / model.learned.thresholds
    clearest = strength.max(1)
    for _ in range(REACH):
        spread = clearest.copy()
        for later, history in enumerate(windows.histories):
            if len(history) > 1 and (earlier := history[-2]) is not None:
                spread[[earlier, later]] = np.maximum(spread[[earlier, later]], clearest[[later, earlier]])
        clearest = spread
    present = (strength > SUPPORTED) & (clearest >= 1)[:, None]
    outdone = (strength.max(2, keepdims=True) > 1.1) & (strength < 0.8)
    heard = windows.heard(model, embeddings.shape[1])[..., None]
    trained = np.arange(len(model.labels)) < recall(model.unadapted).classes.shape[2]
    quiet = quietest(windows, model)
    targets = np.where(
        trained, present, strength * model.learned.thresholds
    )  # taught classes stay as they are
    return [
        Lesson.of(embeddings, targets, (present | outdone | (strength < ABSENT) | ~trained) & heard),
        Lesson.of(embeddings[quiet], 0 * strength[quiet], BACKGROUND_WEIGHT * trained),
    ]
