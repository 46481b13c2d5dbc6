"""Carries lessons to other networks, by a linear map between two models' embeddings of the same packets."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from earmark.adaptation.derivation import derive, taught_thresholds
from earmark.adaptation.replay_embeddings import embed_replay, whitening
from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError
from earmark.inference.networks import logit
from earmark.model.event_model import Model
from earmark.model.head import affine
from earmark.model.lessons import Lessons, TaughtClass
from earmark.model.matcher import smoothed
from earmark.model.traits import Traits, unit

RIDGE = 0.03
IMAGINED_WINDOWS = 200
CLEARLY = 1.0  # logits over its threshold, at which an imagined example raises its class


def translate(summaries: Sequence[bytes], old: Model, new: Model) -> list[bytes]:
    """Returns summaries for the new model. Pitch and rhythm stay exact, and the embedding is estimated.

    A summary that the old model cannot read is returned as it is.
    """
    if old.networks_id == new.networks_id:
        return list(summaries)

    def translated(summary: bytes) -> bytes:
        try:
            traits = old.summary_format.unpack(summary)
        except ValueError:
            return summary
        return new.summary_format.pack(traits._replace(embedding=_mapping(old, new)(traits.embedding)))

    return [*map(translated, summaries)]


def with_lessons_of(old: Model, base: Model) -> Model:
    """Returns the base with all that the old model was taught."""
    return derive(base, carried(old, base), thresholds=taught_thresholds(old))[0]


def carried(old: Model, new: Model) -> Lessons:
    """Returns a model's lessons for another base, with a class for each prototype that the base lacks."""

    def one(summary: bytes | None) -> bytes | None:
        return summary and translate([summary], old, new)[0]

    classes = [
        TaughtClass(
            each.label,
            tuple(map(one, each.examples)),
            tuple(map(one, each.counter_examples)),
            one(each.background) or b"",
        )
        for each in old.lessons.classes
    ]
    kept = {*new.untaught.taught_labels, *(each.label for each in classes)}
    classes += [
        TaughtClass(label, (one(_imagined_example(old, label)),))
        for label in old.untaught.taught_labels
        if label not in kept
    ]
    verdicts = tuple(replace(each, summary=one(each.summary)) for each in old.lessons.verdicts)
    return Lessons(tuple(classes), verdicts)


def _imagined_example(model: Model, label: str) -> bytes:
    """Moves replayed sounds along a prototype until they raise its class, as its examples were not kept.

    Their pitches and rhythms do not agree, so only the embedding counts, as it did in the prototype.
    """
    known, white, column = embed_replay(model), whitening(model), model.labels.index(label)
    some = np.linspace(0, len(known.windows) - 1, IMAGINED_WINDOWS).astype(int)
    traits = Traits.of(known.embeddings[some], known.windows.only(some).levels()).at((slice(None), 0))
    direction = np.linalg.solve(white[:-1], model.head.prototypes_or_zeros[:-1, column])
    needed = logit(model.learned.thresholds)[column] + CLEARLY - model.head.weights[-1, column]
    cosine, direction = np.clip(needed / np.linalg.norm(direction), 0.1, 0.95), unit(direction)
    points = affine(traits.embedding, white)
    rest = points - points.mean(0)
    rest = unit(rest - np.outer(rest @ direction, direction))
    moved = (cosine * direction + np.sqrt(1 - cosine**2) * rest) * np.linalg.norm(points, axis=1).mean()
    embeddings = np.linalg.solve(white[:-1].T, (moved - white[-1]).T).T
    return model.summary_format.pack(traits._replace(embedding=embeddings))


@lru_cache(maxsize=2)
def _mapping(old: Model, new: Model) -> Callable[[Floats], Floats]:
    """Fits ridge regression on the new model's replay buffer, which both models can read."""
    if old.manifest.sensor != new.manifest.sensor:
        raise EarmarkError(
            f"{old.manifest.name}: its sensors have other settings than {new.manifest.name}'s, "
            "so what it was taught cannot carry over"
        )
    known, white = embed_replay(new), whitening(old)
    same_packets = known.replay_buffer.windows(old.unadapted)
    sources, targets = (
        np.concatenate(smoothed(each)[:, ::3])
        for each in (same_packets.embeddings(old.unadapted), known.embeddings)
    )
    sources = affine(sources, white)
    centre, mean = sources.mean(0), targets.mean(0)
    sources -= centre
    gram = sources.T @ sources / len(sources)
    weights = np.linalg.solve(gram + RIDGE * np.eye(len(gram)), sources.T @ (targets - mean) / len(sources))
    return lambda embeddings: np.asarray((affine(embeddings, white) - centre) @ weights + mean, np.float32)
