"""Scores on labelled recordings: a model's, through the two halves that `detect` runs, or any system's."""

from earmark.evaluation.benchmark import Benchmark
from earmark.evaluation.hearing import Heard, evaluate, hear, predict
from earmark.evaluation.scoring import Predictions, Report, score
from earmark.metrics import Tracks

__all__ = ["Benchmark", "Heard", "Predictions", "Report", "Tracks", "evaluate", "hear", "predict", "score"]
