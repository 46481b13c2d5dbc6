"""Derives a place's model from a base, its taught classes and the verdicts that stand today.

Nothing is added to the model in service. So teaching, undoing a verdict, removing a class and changing the
base are all the same operation, on another plan.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from earmark.adaptation.acceptance import CheckResult
from earmark.adaptation.derivation import derive
from earmark.adaptation.report import Report
from earmark.adaptation.summaries import summarise_background
from earmark.adaptation.survey import survey
from earmark.adaptation.taught_classes import is_vital
from earmark.gateway.database.examples import Classes, Taught
from earmark.gateway.database.models import stored_model
from earmark.gateway.database.verdicts import Judged, Learned, read_verdicts
from earmark.gateway.jobs.home import Home, Place
from earmark.gateway.jobs.summaries import Summaries
from earmark.model.event_model import Model
from earmark.model.lessons import Lessons, TaughtClass, Verdict

OLDER = "its class was taught before examples were kept, and must be taught again first"
BACKGROUND, DAYS = 64, 4.0  # the packets in which a new class must stay quiet, and their greatest age


@dataclass(frozen=True)
class Plan:
    """What a place's next version is to be derived from, besides the verdicts."""

    place: Place
    note: str  # This names the version.
    base: Model  # This may have been adapted, but has learned no lesson.
    base_version: int
    classes: Classes
    check_result: CheckResult = field(default_factory=lambda: CheckResult((), {}))

    @classmethod
    def of(cls, place: Place, note: str, classes: Classes | None = None) -> Self:
        classes = place.classes if classes is None else classes
        return cls(place, note, place.model.untaught, place.base_version, classes)


class Candidate(NamedTuple):
    """A derived model that is proposed for a place."""

    plan: Plan
    model: Model
    report: Report
    verdicts: dict[str, Learned]
    summary_key: str
    thresholds: dict[str, float]  # These also cover the classes that an older version scores.


def derive_all(home: Home, plans: Iterable[Plan], renamed: Mapping[str, str] = {}) -> list[Candidate]:
    """Derives each plan's model.

    `renamed` has the new labels of classes, which the verdicts lack so far. An empty one leaves a class out.
    """
    judged = [each for each in read_verdicts(home.store) if renamed.get(each.row.label) != ""]
    return [_derive(home, plan, judged, renamed) for plan in plans]


def _derive(home: Home, plan: Plan, judged: Sequence[Judged], renamed: Mapping[str, str]) -> Candidate:
    summaries = Summaries(home, plan.base)
    classes = tuple(_taught(*each, plan, summaries) for each in plan.classes.items() if each[1].examples)
    own = [_verdict(*each) for each in zip(judged, summaries.of_verdicts(judged), strict=True)]
    # A model file's own verdicts stay with it, and call each class by the label that is now its id.
    inherited = stored_model(home.store, plan.base_version).lessons.verdicts
    labels = {each.id: label for label, each in plan.classes.items()}
    verdicts = (*_relabelled(inherited, labels), *_relabelled(own, renamed))
    surveyed = summaries.cached("survey", lambda: survey(plan.base)) if classes or verdicts else None
    model, report = derive(plan.base, Lessons(classes, verdicts), survey=surveyed, running=plan.place.model)
    older = _older_thresholds(home, plan, model)
    faults = [
        OLDER if older.keys() & {each.said, each.truth} else fault
        for each, fault in zip(verdicts, report.verdicts, strict=True)
    ][len(inherited) :]
    learned = {
        each.name: Learned(renamed.get(each.row.truth, each.row.truth), fault)
        for each, fault in zip(judged, faults, strict=True)
    }
    report = replace(report, verdicts=tuple(faults))
    return Candidate(plan, model, report, learned, summaries.key, model.manifest.thresholds | older)


def _older_thresholds(home: Home, plan: Plan, model: Model) -> dict[str, float]:
    """The thresholds of the classes that an older version scores. A trained alarm keeps its own."""
    return {
        label: stored_model(home.store, each.scored_by[0]).manifest.thresholds[each.scored_by[1]]
        for label, each in plan.classes.items()
        if each.scored_by and not (is_vital(label) and label in model.labels)
    }


def _taught(label: str, taught: Taught, plan: Plan, summaries: Summaries) -> TaughtClass:
    def background() -> bytes:
        return summarise_background(plan.base, plan.place.material.streams(BACKGROUND, days=DAYS))

    # Each class keeps the background of its teaching, so that it does not drift as others are taught.
    quiet = summaries.cached(f"background/{taught.id}", background)
    examples, counter_examples = map(summaries.of_examples, (taught.examples, taught.counter_examples))
    return TaughtClass(label, examples, counter_examples, quiet)


def _verdict(judged: Judged, summary: bytes | None) -> Verdict:
    said, truth = judged.row.label, judged.row.truth or None
    return Verdict(summary, None if judged.kind == "near-misses" and truth == said else said, truth)


def _relabelled(verdicts: Iterable[Verdict], labels: Mapping[str, str]) -> list[Verdict]:
    return [
        Verdict(each.summary, *(labels.get(name or "", name) or None for name in (each.said, each.truth)))
        for each in verdicts
    ]
