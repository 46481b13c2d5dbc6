"""Pseudo-labels for unlabelled packets. They come from the unadapted head, so errors cannot accumulate."""

import numpy as np

from earmark.adaptation.embedded_windows import Windows
from earmark.adaptation.head_training import TrainingSet
from earmark.adaptation.replay_embeddings import embed_replay
from earmark.adaptation.similarity import directions
from earmark.common.arrays import Flags, Floats
from earmark.inference.networks import logistic, logit
from earmark.model.event_model import Model

REPLAY = 3.0  # the weight of the replay buffer, where the home has a weight of 1
LEAN = 0.3  # logits added to the classes that a replayed window truly holds
FALSE_SHARE = 0.35  # the share of its score that a class keeps as its target in mixtures of no class
POOLED = 4  # consecutive steps that share one search for nearest neighbours
NEIGHBOURS = 10
APART = 8  # packets: nearer ones of a stream are the same occasion, and tell nothing new
BOLDNESS = 0.7  # logits added, because a model is underconfident in a place that it does not know
SHARPNESS = 1.5
SURE = 2.0  # logits over the threshold at which a score counts as confident


def is_sure(scores: Floats, thresholds: Floats, by: float = SURE) -> Flags:
    return logit(scores) - logit(thresholds) > by


def replay_targets(model: Model) -> TrainingSet:
    """Returns the head's own scores on the replay buffer as targets, nudged towards the true labels."""
    known = embed_replay(model)
    logits, trained = model.head.logits(known.embeddings), known.classes.shape[2]
    logits[..., :trained] += LEAN * known.classes.max(1, keepdims=True)
    scores = logistic(logits)
    scores[known.classless, :, :trained] *= FALSE_SHARE
    return TrainingSet.of(known.embeddings, scores, REPLAY)


def targets(model: Model, windows: Windows) -> Floats:
    """Returns pseudo-labels, which average each step's scores with those of similar sounds at other times.

    Taught classes and confident scores are kept, or a smoke alarm that sounds once would be unlearned.
    Otherwise, the quietest windows are taken to hold nothing.
    """
    embeddings = windows.embeddings(model)
    own, cut = logistic(model.head.logits(embeddings)), logit(model.learned.thresholds)
    shared = (own + _of_neighbours(own, embeddings, windows, model)) / 2
    shared = logistic(np.asarray(cut + SHARPNESS * (logit(shared) + BOLDNESS - cut), np.float32))
    shared[windows.quietest] = 0
    sure = is_sure(own.max(1, keepdims=True), model.learned.thresholds)
    return np.where(model.head.taught, own, np.maximum(shared, own * sure))


def _of_neighbours(scores: Floats, embeddings: Floats, windows: Windows, model: Model) -> Floats:
    """Returns the mean scores of each step's nearest neighbours on other occasions."""
    parts = scores.shape[1] // POOLED
    points = directions(embeddings.reshape(-1, POOLED, embeddings.shape[2]).mean(1), model)
    pooled, owners = scores.reshape(len(points), POOLED, -1).mean(1), np.arange(len(points)) // parts
    found = pooled.copy()
    for at, stream in enumerate(windows.streams):
        others = (abs(owners - at) >= APART) | (windows.streams[owners] != stream)
        if others.sum() > NEIGHBOURS:
            alike = np.where(others, points[at * parts :][:parts] @ points.T, -2)
            found[at * parts :][:parts] = pooled[np.argpartition(-alike, NEIGHBOURS)[:, :NEIGHBOURS]].mean(1)
    return np.repeat(found, POOLED, 0).reshape(scores.shape)
