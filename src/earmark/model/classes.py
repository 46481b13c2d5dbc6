"""Derives a model with other classes: some of its own, and any of AudioSet's."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

from earmark.common.errors import EarmarkError
from earmark.common.text import normalise_label
from earmark.model.audioset import THRESHOLD
from earmark.model.event_model import Model


def available_labels(model: Model) -> list[str]:
    """Lists the model's own classes, and then those of AudioSet that have other names."""
    own, others = set(map(normalise_label, model.labels)), model.audioset.names if model.audioset else ()
    return model.labels + [name for name in others if normalise_label(name) not in own]


def find_label(model: Model, name: str) -> str:
    """Returns the class that a user means, however it is spelt. The model's own classes come first."""
    labels = available_labels(model)
    if name in labels:
        return name
    by_key = {normalise_label(label): label for label in reversed(labels)}
    if (wanted := normalise_label(name)) not in by_key:
        near = [key for key in by_key if wanted in key] or get_close_matches(wanted, by_key)
        hint = (
            f"did you mean {' or '.join(repr(by_key[key]) for key in near[:4])}?"
            if near
            else ", ".join(model.labels)
        )
        raise EarmarkError(f"{model.manifest.name}: has no class {name!r} ({hint})")
    return by_key[wanted]


def with_classes(model: Model, names: Sequence[str]) -> Model:
    """Returns a model that detects these classes alone, in this order."""
    labels = [find_label(model, name) for name in names]
    chosen = model.with_labels({label: model.manifest.thresholds.get(label, THRESHOLD) for label in labels})
    weights = chosen.head.weights.copy()
    for column, label in enumerate(chosen.labels):
        if model.audioset and label not in model.labels:
            weights[:, column] = model.audioset.weights[:, model.audioset.names.index(label)]
    return replace(chosen, head=replace(chosen.head, weights=weights))


def narrowed(
    model: Model, names: str | Iterable[str], thresholds: Mapping[str, float] | None
) -> tuple[Model, dict[str, float]]:
    """Returns a model of these classes alone, and those of the user's thresholds that apply to it."""
    narrow = with_classes(model, [names] if isinstance(names, str) else list(names))
    spelt = {find_label(model, name): threshold for name, threshold in (thresholds or {}).items()}
    return narrow, {label: threshold for label, threshold in spelt.items() if label in narrow.labels}
