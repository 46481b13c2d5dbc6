"""Applies the thresholds that a user asks for to those that a system has."""

from collections.abc import Mapping

from earmark.common.errors import EarmarkError
from earmark.common.text import as_spelt

EVERY_CLASS = ""


def chosen(own: Mapping[str, float], asked: Mapping[str, float], *, owner: object) -> dict[str, float]:
    """Return a threshold for each class. One for `EVERY_CLASS` holds for those that `asked` leaves out."""
    asked = {as_spelt(name, own): threshold for name, threshold in asked.items()}
    if unknown := [label for label in asked if label not in own and label != EVERY_CLASS]:
        raise EarmarkError(f"{owner}: has no class {unknown[0]!r} ({', '.join(own)})")
    return {label: asked.get(label, asked.get(EVERY_CLASS, threshold)) for label, threshold in own.items()}
