"""Joins the lessons of several homes."""

from collections.abc import Sequence
from itertools import chain

from earmark.common.text import normalise_label
from earmark.model.lessons import Lessons, TaughtClass, Verdict


def pooled(lessons: Sequence[Lessons]) -> Lessons:
    """Classes of one name pool their examples, and nothing counts twice."""
    classes: dict[str, TaughtClass] = {}
    for new in chain.from_iterable(each.classes for each in lessons):
        old = classes.get(key := normalise_label(new.label), new)
        classes[key] = TaughtClass(
            old.label,
            tuple(dict.fromkeys(old.examples + new.examples)),
            tuple(dict.fromkeys(old.counter_examples + new.counter_examples)),
            b"".join(dict.fromkeys((old.background, new.background))),
        )

    def spelt(label: str | None) -> str | None:
        return classes[key].label if label and (key := normalise_label(label)) in classes else label

    verdicts = chain.from_iterable(each.verdicts for each in lessons)
    respelt = (Verdict(each.summary, spelt(each.said), spelt(each.truth)) for each in verdicts)
    return Lessons(tuple(classes.values()), tuple(dict.fromkeys(respelt)))
