"""Chooses each class's threshold on labelled recordings that training never heard."""

from dataclasses import replace

import numpy as np

from earmark import metrics
from earmark.bundle import Model
from earmark.evaluation import Benchmark, hear

GRID = np.linspace(0.2, 0.96, 39)
SMOOTHING = 0.06  # a class has few recordings, so a narrow peak in its curve is luck
POOLING = 2.0  # for the same reason, how much the curve of all classes counts in each one's
FALSE_EVENT_COST = 0.008  # in F1, for each false event an hour in the quiet recordings


def choose_thresholds(model: Model, benchmark: Benchmark) -> Model:
    """They maximise the mean of segment and hit F1, less the cost of false events."""
    truth = benchmark.truth_for(model.labels)
    labelled, quiet = hear(model, list(benchmark.files.values())), hear(model, benchmark.quiet)
    hours = sum(file.traffic.seconds for file in quiet) / 3600
    merit = np.zeros((len(GRID), len(model.labels)))
    for row, threshold in zip(merit, GRID, strict=True):
        trial = dict.fromkeys(model.labels, threshold)
        found = {name: file.events(model, trial) for name, file in zip(truth, labelled, strict=True)}
        for f1 in (metrics.segment_f1(truth, found), metrics.hit_f1(truth, found)):
            row += [f1.get(label, 0) / 2 for label in model.labels]
        for event in (event for file in quiet for event in file.events(model, trial)):
            row[model.labels.index(event.label)] -= FALSE_EVENT_COST / hours
    kernel = np.exp(-0.5 * ((GRID[:, None] - GRID) / SMOOTHING) ** 2)
    merit = kernel @ merit / kernel.sum(1, keepdims=True)
    best = GRID[(merit + POOLING * merit.mean(1, keepdims=True)).argmax(0)].round(2).tolist()
    return replace(
        model, manifest=replace(model.manifest, thresholds=dict(zip(model.labels, best, strict=True)))
    )
