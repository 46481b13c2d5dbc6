"""Makes users' names consistent."""

import unicodedata
from collections.abc import Collection


def tidy(text: str) -> str:
    """Collapse white space and compose accents, so that names that look the same compare equal."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def normalise_label(label: str) -> str:
    """Remove a label's case, spaces and punctuation, so that its different spellings compare equal."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return "".join(char for char in folded if unicodedata.category(char)[0] not in "PZC") or label


def as_spelt(name: str, labels: Collection[str]) -> str:
    """Return the label that a user means by `name`, or `name` itself if there is none."""
    same = (label for label in labels if normalise_label(label) == normalise_label(name))
    return name if name in labels else next(same, name)
