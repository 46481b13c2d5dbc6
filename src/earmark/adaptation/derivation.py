"""Derives a home's model from a base model and the lessons that stand today.

Nothing accumulates, so undoing a verdict, dropping an example and moving to another base are one operation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from earmark.adaptation.report import Report
from earmark.adaptation.survey import Survey
from earmark.adaptation.taught_classes import THRESHOLD, is_vital, read_summary, teach_classes
from earmark.adaptation.verdicts import Judged, exemplars_of
from earmark.common.arrays import Floats
from earmark.inference.networks import head_logits, logit
from earmark.model import records
from earmark.model.event_model import Model
from earmark.model.lessons import Lessons, Verdict
from earmark.model.matcher import Exemplars, Matcher, verdict_points
from earmark.model.traits import Traits

Claims = dict[str, bool]  # for each class of which a verdict speaks, whether the sound is of that class


def derive(
    base: Model,
    lessons: Lessons,
    *,
    survey: bytes | None = None,
    running: Model | None = None,
    thresholds: Mapping[str, float] | None = None,
) -> tuple[Model, Report]:
    """Returns the base with these lessons in place of any that it had, and a report on them.

    `survey` is what `survey.survey` returned for this base. The report's changes are against `running`.
    `thresholds` are those that the taught classes had in the model from which the lessons come.
    """
    model, report = base.untaught, Report()
    if lessons:
        surveyed = Survey(model, survey)
        templates, classes = teach_classes(model, lessons.classes, surveyed)
        # A threshold that the user saved for a taught class stays.
        saved = {**(thresholds or {}), **base.manifest.thresholds}
        new = {each.label: saved.get(each.label, THRESHOLD) for each in templates}
        model = model.with_labels(model.manifest.thresholds | new)
        matcher = Matcher(surveyed.space, tuple(templates))
        heard = [read_summary(each.summary, model) for each in lessons.verdicts]
        claims = [_claims(each, model) for each in lessons.verdicts]
        matcher = replace(matcher, exemplars=_exemplars(model, matcher, lessons, heard, claims, surveyed))
        report = Report(tuple(classes), _outcomes(model, matcher, lessons.verdicts, heard, claims))
        used = matcher.templates or matcher.exemplars
        model = replace(model, matcher=matcher, lessons=lessons) if used else base.untaught
    return model, replace(report, changed=changed_classes(running or base, model))


def taught_thresholds(*models: Model) -> dict[str, float]:
    """Returns the thresholds of the classes that only lessons define. The first model's come first."""
    return {
        label: threshold
        for model in reversed(models)
        for label, threshold in model.manifest.thresholds.items()
        if label not in model.untaught.labels
    }


def changed_classes(old: Model, new: Model) -> tuple[str, ...]:
    """Returns the classes that only one model has, or that the two detect by different weights."""
    before, after = _by_class(old), _by_class(new)
    return tuple(label for label in after | before if before.get(label) != after.get(label))


def _claims(verdict: Verdict, model: Model) -> Claims:
    """No alarm is denied, because a user may well call the test of their own smoke alarm wrong."""
    claims = {None if _denies_alarm(verdict) else verdict.said: False, verdict.truth: True}
    return {label: true for label, true in claims.items() if label and label in model.labels}


def _denies_alarm(verdict: Verdict) -> bool:
    return verdict.said != verdict.truth and is_vital(verdict.said or "")


def _margins(model: Model, matcher: Matcher, sounds: Sequence[Traits]) -> list[Floats]:
    """Returns each sound's logits over the thresholds, (windows, classes)."""
    traits = Traits.join(sounds).at((slice(None), None))
    logits = matcher.logits(head_logits(model, traits.embedding), traits, model.labels)[:, 0]
    return np.split(logits - logit(model.thresholds), np.cumsum([len(each.pitch) for each in sounds])[:-1])


def _exemplars(
    model: Model,
    matcher: Matcher,
    lessons: Lessons,
    heard: Sequence[Traits | str],
    claims: Sequence[Claims],
    survey: Survey,
) -> tuple[Exemplars, ...]:
    if not (usable := {at: each for at, each in enumerate(heard) if isinstance(each, Traits) and claims[at]}):
        return ()
    space, found = matcher.space, []
    unhidden = replace(matcher, templates=tuple(replace(each, hides=()) for each in matcher.templates))
    margins = dict(zip(usable, _margins(model, unhidden, [*usable.values()]), strict=True))
    examples = {each.label: [read_summary(one, model) for one in each.examples] for each in lessons.classes}
    for column, label in enumerate(model.labels):
        if own := [at for at in usable if label in claims[at]]:
            counts = [len(margins[at]) for at in own]
            judged = Judged(
                verdict_points(space.points(Traits.join(usable[at] for at in own)), space),
                np.repeat([claims[at][label] for at in own], counts),
                np.repeat(own, counts),
                np.concatenate([margins[at][:, column] for at in own]),
            )
            sounds = [
                survey.traits(label),
                *(one for one in examples.get(label, ()) if isinstance(one, Traits)),
            ]
            true = verdict_points(space.points(Traits.join(sounds)), space)
            threshold = float(logit(model.thresholds)[column])
            found.append(
                exemplars_of(label, judged, true, threshold, width=model.head.width, vital=is_vital(label))
            )
    return tuple(found)


def _outcomes(
    model: Model,
    matcher: Matcher,
    verdicts: Sequence[Verdict],
    heard: Sequence[Traits | str],
    claims: Sequence[Claims],
) -> tuple[str | None, ...]:
    """Tries the finished model on each verdict's sound, and returns the reason where it disagrees."""
    sounds = [each for each in heard if isinstance(each, Traits)]
    margins = iter(_margins(model, matcher, sounds) if sounds else ())

    def outcome(verdict: Verdict, sound: Traits | str, own: Claims) -> str | None:
        if isinstance(sound, str):
            return sound
        raised = dict(zip(model.labels, next(margins).max(0) >= 0, strict=True))
        if verdict.truth and verdict.truth not in raised:
            return f"the model has no class {verdict.truth}"
        if _denies_alarm(verdict) and raised.get(verdict.said or ""):
            return "no verdict silences a smoke or CO alarm; raise its threshold instead"
        if all(raised[label] == true for label, true in own.items()):
            return None
        for template in matcher.templates:
            if raised[template.label] and verdict.truth in template.hides:
                return f"that sound is now called {template.label}"
        return "another verdict on the same sound says the opposite"

    return tuple(map(outcome, verdicts, heard, claims))


def _by_class(model: Model) -> dict[str, tuple[object, ...]]:
    """Returns all that decides each class's events, in a form that can be compared."""
    learned, matcher = model.learned, model.matcher
    shared = model.networks_id, learned.equalisers.tobytes(), learned.inner.tobytes()
    templates, exemplars = (matcher.templates, matcher.exemplars) if matcher else ((), ())

    def own(label: str) -> bytes:
        taught = [(each.tests, each.threshold) for each in templates if each.label == label]
        return records.pack([taught, [each for each in exemplars if each.label == label]])

    return {
        label: (
            *shared,
            threshold,
            model.head.of_class(column).tobytes(),
            learned.outer[:, column].tobytes(),
            own(label),
            [own(each.label) for each in templates if label in each.hides],
        )
        for column, (label, threshold) in enumerate(model.manifest.thresholds.items())
    }
