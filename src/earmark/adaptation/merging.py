"""Merges the models of several rooms or homes into one. It needs only their files."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from earmark.adaptation import microphone_equalisation
from earmark.adaptation.derivation import derive, taught_thresholds
from earmark.adaptation.pooling import pooled
from earmark.adaptation.report import Report, listed
from earmark.adaptation.transfer import carried
from earmark.audio.log_mel import UNITS_PER_DB
from earmark.common.arrays import Floats
from earmark.common.errors import EarmarkError
from earmark.common.text import normalise_label
from earmark.model.adapted_weights import Adaptation
from earmark.model.event_model import Model
from earmark.model.head import Head

MOST_HIDDEN = 1024
ALIKE_DB = 5.0  # the RMS difference below which two equalisers count as one microphone


def is_kin(model: Model, first: Model) -> bool:
    """Says whether both come from one trained model, so that their weights can be averaged."""
    own, other = (
        (each.sensor_half_id, each.manifest.recipe, each.training.replay_buffer, each.head.whitening)
        for each in (model, first)
    )
    return own[:3] == other[:3] and np.array_equal(np.asarray(own[3]), np.asarray(other[3]))


def merge(models: Sequence[Model]) -> tuple[Model, Report]:
    """Returns a model with the taught classes and verdicts of them all, and a report on those.

    The first model is the base. What its kin learned without labels is averaged with its own.
    """
    first = models[0]
    base = _mean([model.untaught for model in models if is_kin(model, first)])
    for model in (model for model in models if not is_kin(model, first)):
        lost = [label for label in model.labels if label not in {*base.labels, *model.taught_labels}]
        if lost or not (model.lessons or model.taught_labels):
            fault = f"which lacks {listed(lost)}" if lost else "and was taught nothing"
            raise EarmarkError(
                f"{model.manifest.name}: comes from another trained model than {first.manifest.name}, {fault}"
            )
    lessons = pooled([carried(model, base) for model in models])
    return derive(base, lessons, running=first, thresholds=taught_thresholds(*models))


def _mean(models: Sequence[Model]) -> Model:
    """A logit is the mean over the models that have the class.

    Only the microphones that they have in common are kept, because one home's equaliser does harm in another.
    """
    first = models[0]
    if len({model.gateway_half_id for model in models}) == 1:
        return first
    if any(model.graphs != first.graphs for model in models):
        raise EarmarkError(
            f"{first.manifest.name}: the others' networks differ; `earmark merge` averages those first"
        )
    spellings: dict[str, str] = {}  # The first model that has a class decides how it is spelt.
    for model in models:
        for label in model.labels:
            spellings.setdefault(normalise_label(label), label)
    labels, keys = list(spellings.values()), list(spellings)
    columns = ([keys.index(normalise_label(label)) for label in model.labels] for model in models)
    places = [np.eye(len(keys), dtype=np.float32)[own] for own in columns]
    shares = [place / sum(each.sum(0) for each in places) for place in places]  # (its classes, all classes)

    def mean(arrays: Sequence[Floats]) -> Floats:
        return np.asarray(np.sum([array @ share for array, share in zip(arrays, shares, strict=True)], 0))

    learned = [model.learned for model in models]
    inner = np.hstack([each.inner for each in learned])
    outer = np.vstack([each.outer[:-1] @ share for each, share in zip(learned, shares, strict=True)])
    kept = np.sort(np.argsort(-np.linalg.norm(inner, axis=0) * np.linalg.norm(outer, axis=1))[:MOST_HIDDEN])
    equalisers = np.vstack([each.equalisers for each in learned])
    common = [at for at, own in enumerate(equalisers) if all(_knows(each, own) for each in learned)]
    signatures = np.hstack([each.signatures for each in learned])[:, common]
    signatures[-1] -= np.log(max(1, sum(len(each.evidence) > 0 for each in learned)))  # their odds add up
    adaptation = Adaptation(
        signatures,
        equalisers[common],
        np.concatenate([each.evidence for each in learned])[common],
        inner[:, kept],
        np.vstack([outer[kept], mean([each.outer[-1] for each in learned])]),
        mean([each.thresholds for each in learned]),
    )
    heads = [model.head for model in models]
    prototypes = mean([head.prototypes_or_zeros for head in heads])
    whitening = next((head.whitening for head in heads if head.whitening is not None), None)
    licences = tuple(dict.fromkeys(licence for model in models for licence in model.manifest.licences))
    manifest = replace(first.manifest, thresholds=dict.fromkeys(labels, 1.0), licences=licences)
    head = Head(mean([head.weights for head in heads]), whitening, prototypes if prototypes.any() else None)
    adaptation = microphone_equalisation.best_known(adaptation, microphone_equalisation.MOST)
    merged = replace(first, manifest=manifest, head=head, adaptation=adaptation)
    return merged.with_thresholds(mean([model.thresholds for model in models]))


def _knows(learned: Adaptation, equaliser: Floats) -> bool:
    """Says whether the adaptation has a similar equaliser, or has measured no microphone at all."""
    gaps = (learned.equalisers - equaliser).std(1) / UNITS_PER_DB
    return not len(gaps) or bool(gaps.min() < ALIKE_DB)
