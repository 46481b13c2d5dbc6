"""What a person's judgements teach, and how far a model agrees with them."""

from collections.abc import Sequence

import numpy as np

from earmark.arrays import Floats
from earmark.bundle import Model
from earmark.detector.networks import networks_of
from earmark.learning.fitting import Lesson
from earmark.learning.material import Correction
from earmark.learning.windows import Windows

MOST = 1000  # the latest ones count
LONGEST = 8  # packets of an event
HALF_WEIGHT_AT = 50  # corrections
PRIOR = 3  # events of each class that are taken to bear out its threshold
USUAL_PRECISION = 0.6
LEVERAGE = 0.8  # the share by which a threshold falls, for each unit of precision above the usual


class Judged:
    """Corrections as a model hears them. Classes that it does not have are passed over."""

    def __init__(self, model: Model, corrections: Sequence[Correction]) -> None:
        known = {*model.labels, None}
        usable = [each for each in corrections if each.truth in known and {each.said, each.truth} != {None}]
        usable = [each for each in usable if Windows.of([each.excerpt.packets[:LONGEST]], model)][-MOST:]
        self.said = np.array([[each.said == label for label in model.labels] for each in usable], bool)
        self.truth = np.array([[each.truth == label for label in model.labels] for each in usable], bool)
        if usable:
            windows = Windows.of([each.excerpt.packets[:LONGEST] for each in usable], model)
            self.embeddings, self._owners = windows.embeddings(model), windows.streams
            self._inside = windows.inside([each.excerpt for each in usable], model, self.embeddings.shape[1])

    def __len__(self) -> int:
        return len(self.said)

    def scores(self, model: Model) -> Floats:
        """(corrections, classes): the highest within each event."""
        best = np.zeros(self.said.shape, np.float32)
        scores = networks_of(model).scores(self.embeddings) * self._inside[..., None]
        np.maximum.at(best, self._owners, scores.max(1))
        return best

    def agreement(self, model: Model) -> float:
        """The share of the judgements that it bears out: a class that is there, and one that is not."""
        raised = self.scores(model) >= model.thresholds
        return float((raised == self.truth)[self.said | self.truth].mean())

    def lesson(self) -> Lesson:
        """A long event counts for no more than a short one."""
        owners = self._owners[np.nonzero(self._inside)[0]]
        weights = len(owners) / np.bincount(owners)[owners] / (len(self) + HALF_WEIGHT_AT)
        counted = (self.said | self.truth)[owners] * weights[:, None]
        return Lesson.of(self.embeddings[self._inside], self.truth[owners], counted)

    def thresholds(self, model: Model) -> Floats:
        """Lower for a class that is mostly right, and higher for one that is mostly wrong."""
        right, judged = self.truth.sum(0), (self.said | self.truth).sum(0)
        precision = (right + PRIOR * USUAL_PRECISION) / (judged + PRIOR)
        before = model.learned.thresholds
        moved = before * (1 - LEVERAGE * (precision - USUAL_PRECISION))
        return np.asarray(np.minimum(moved, (1 + before) / 2), np.float32)
