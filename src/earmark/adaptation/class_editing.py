"""Renames or removes a taught class of a model, whether it has lessons or an older prototype."""

from dataclasses import replace

from earmark.adaptation.derivation import derive, taught_thresholds
from earmark.model.event_model import Model
from earmark.model.lessons import Lessons


def without_class(model: Model, label: str) -> Model:
    base = model.untaught
    if label in base.taught_labels:
        base = base.with_labels(
            {name: cut for name, cut in base.manifest.thresholds.items() if name != label}
        )
    classes = tuple(each for each in model.lessons.classes if each.label != label)
    return derive(base, replace(model.lessons, classes=classes), thresholds=taught_thresholds(model))[0]


def renamed(model: Model, old: str, new: str) -> Model:
    def name(label: str) -> str:
        return new if label == old else label

    base, lessons = model.untaught, model.lessons
    if old in base.taught_labels:
        thresholds = {name(label): cut for label, cut in base.manifest.thresholds.items()}
        base = replace(base, manifest=replace(base.manifest, thresholds=thresholds))
    classes = tuple(replace(each, label=name(each.label)) for each in lessons.classes)
    verdicts = tuple(
        replace(each, said=each.said and name(each.said), truth=each.truth and name(each.truth))
        for each in lessons.verdicts
    )
    saved = {name(label): cut for label, cut in taught_thresholds(model).items()}
    return derive(base, Lessons(classes, verdicts), thresholds=saved)[0]
