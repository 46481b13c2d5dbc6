"""Chooses each class's threshold on labelled recordings that training never heard."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from earmark.common.arrays import Floats
from earmark.evaluation import metrics
from earmark.evaluation.metrics import Events
from earmark.inference.events import Event

Table = NDArray[np.float64]  # (thresholds, classes)

GRID = np.array([*np.linspace(0.2, 0.96, 39).round(2), 0.98, 0.99, 0.997, 0.999])
# Higher thresholds are too close for smoothing to tell apart, and serve only to meet a false alarm rate.
HIGHEST_FOR_F1 = 0.96
SMOOTHING = 0.06  # a class has few recordings, so a narrow peak in its curve is luck
POOLING = 2.0  # For the same reason, the mean curve of all classes is added with this weight.
FALSE_EVENT_COST = 0.004  # in F1, for each false event an hour in the quiet recordings
FEW, ENOUGH = 3, 10  # recordings of a class
OTHER_SOUND_COST = 7.0  # in F1, if every mixture of other sounds raised the class


def choose(
    labels: Sequence[str],
    truth: Events,
    events_at: Callable[[float], tuple[Events, Sequence[Event]]],
    *,
    quiet_hours: float,
    false_per_hour: float,
    others: Floats | None = None,
) -> dict[str, float]:
    """Returns a threshold for each label.

    `events_at` gives the events that one threshold finds in the labelled files, and in `quiet_hours` of
    background. `others` is (mixtures, classes), and holds the highest scores in mixtures of other sounds.
    """
    f1, false = np.zeros((2, len(GRID), len(labels)))
    # A few recordings that all score high do not show that the next one will.
    files = np.array(
        [sum(any(e.label == label for e in events) for events in truth.values()) for label in labels]
    )
    f1 -= GRID[:, None] ** 4 * (1 / (files.clip(FEW, ENOUGH) + 1) - 1 / (ENOUGH + 1))
    if others is not None and len(others):
        f1 -= OTHER_SOUND_COST * (others >= GRID[:, None, None]).mean(1)
    for row, threshold in enumerate(GRID.tolist()):
        found, unfounded = events_at(threshold)
        for scores in (metrics.segment_f1(truth, found), metrics.hit_f1(truth, found)):
            f1[row] += [scores.get(label, 0) / 2 for label in labels]
        for event in unfounded:
            false[row, labels.index(event.label)] += 1 / quiet_hours
    return dict(zip(labels, GRID[best_rows(f1, false, false_per_hour=false_per_hour)].tolist(), strict=True))


def best_rows(f1: Table, false: Table, *, false_per_hour: float) -> NDArray[np.intp]:
    """Returns each class's row of GRID.

    It starts from the best F1 less the cost of false events, and then raises thresholds until the false
    events are few enough.
    """
    kernel = np.exp(-0.5 * ((GRID[:, None] - GRID) / SMOOTHING) ** 2) * np.gradient(GRID)
    merit = kernel @ (f1 - FALSE_EVENT_COST * false) / kernel.sum(1, keepdims=True)
    merit += POOLING * merit.mean(1, keepdims=True)
    rows, classes = merit[GRID <= HIGHEST_FOR_F1].argmax(0), np.arange(f1.shape[1])
    while false[rows, classes].sum() > false_per_hour + 1e-6:
        spared = (false[rows, classes] - false) * (np.arange(len(GRID))[:, None] > rows)
        if spared.max() <= 0:
            break
        price = np.where(spared > 0, (merit[rows, classes] - merit) / spared.clip(1e-9), np.inf)
        row, column = np.unravel_index(price.argmin(), price.shape)
        rows[column] = row
    return np.asarray(rows)
