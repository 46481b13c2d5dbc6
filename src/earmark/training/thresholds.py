"""Chooses each class's threshold on labelled recordings that training never heard."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from earmark import metrics
from earmark.bundle import Model
from earmark.evaluation import Benchmark, hear

Table = NDArray[np.float64]  # (thresholds, classes)

GRID = np.linspace(0.2, 0.96, 39)
SMOOTHING = 0.06  # a class has few recordings, so a narrow peak in its curve is luck
POOLING = 2.0  # for the same reason, how much the curve of all classes counts in each one's
FALSE_EVENT_COST = 0.004  # in F1, for each false event an hour in the quiet recordings


def choose_thresholds(model: Model, benchmark: Benchmark, *, false_per_hour: float) -> Model:
    best = GRID[best_rows(*_sweep(model, benchmark), false_per_hour=false_per_hour)].round(2).tolist()
    thresholds = dict(zip(model.labels, best, strict=True))
    return replace(model, manifest=replace(model.manifest, thresholds=thresholds))


def best_rows(f1: Table, false: Table, *, false_per_hour: float) -> NDArray[np.intp]:
    """For each class, the best F1 less the cost of false events; then higher, until those are few enough."""
    kernel = np.exp(-0.5 * ((GRID[:, None] - GRID) / SMOOTHING) ** 2)
    merit = kernel @ (f1 - FALSE_EVENT_COST * false) / kernel.sum(1, keepdims=True)
    merit += POOLING * merit.mean(1, keepdims=True)
    rows, classes = merit.argmax(0), np.arange(f1.shape[1])
    while false[rows, classes].sum() > false_per_hour + 1e-6:
        spared = (false[rows, classes] - false) * (np.arange(len(GRID))[:, None] > rows)
        if spared.max() <= 0:
            break
        price = np.where(spared > 0, (merit[rows, classes] - merit) / spared.clip(1e-9), np.inf)
        row, column = np.unravel_index(price.argmin(), price.shape)
        rows[column] = row
    return np.asarray(rows)


def _sweep(model: Model, benchmark: Benchmark) -> tuple[Table, Table]:
    """The mean of segment and hit F1, and the false events an hour."""
    truth = benchmark.truth_for(model.labels)
    labelled, quiet = hear(model, list(benchmark.files.values())), hear(model, benchmark.quiet)
    hours = sum(file.traffic.seconds for file in quiet) / 3600
    f1, false = np.zeros((2, len(GRID), len(model.labels)))
    for row, threshold in enumerate(GRID):
        trial = dict.fromkeys(model.labels, threshold)
        found = {name: file.events(model, trial) for name, file in zip(truth, labelled, strict=True)}
        for scores in (metrics.segment_f1(truth, found), metrics.hit_f1(truth, found)):
            f1[row] += [scores.get(label, 0) / 2 for label in model.labels]
        for event in (event for file in quiet for event in file.events(model, trial)):
            false[row, model.labels.index(event.label)] += 1 / hours
    return f1, false
