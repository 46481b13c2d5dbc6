"""Teaches a class, drops some of its examples, renames it or removes it, in every room at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import sqlalchemy as sa

from earmark.adaptation.class_editing import renamed, without_class
from earmark.adaptation.few_shot import checked_label
from earmark.adaptation.from_files import MOST_EXAMPLES
from earmark.adaptation.report import count
from earmark.common.errors import EarmarkError
from earmark.common.text import as_spelt
from earmark.gateway.alerts.rules import CONDITIONS, TEST
from earmark.gateway.database.alerts import stored_rules
from earmark.gateway.database.examples import Taught, read_examples
from earmark.gateway.database.models import Origin, list_versions
from earmark.gateway.database.verdicts import set_aside
from earmark.gateway.jobs.deployment import Result, submit
from earmark.gateway.jobs.derivation import Plan, derive_all
from earmark.gateway.jobs.home import Home, Place
from earmark.gateway.jobs.summaries import Summaries


def spelling(places: Sequence[Place], label: str) -> str:
    """Refuses a bad label, and returns a known one as the models spell it."""
    label = checked_label(places[0].model, label)
    if label in (*CONDITIONS, TEST):
        raise EarmarkError(f"{label}: alerts use this name for something else, so choose another")
    return as_spelt(label, [each for place in places for each in (*place.classes, *place.model.labels)])


def require_few(label: str, examples: int) -> None:
    if examples > MOST_EXAMPLES:
        raise EarmarkError(f"{label}: a class has at most {MOST_EXAMPLES} examples and counter-examples")


def teach(
    home: Home,
    places: Sequence[Place],
    label: str,
    examples: Sequence[int],
    counter_examples: Sequence[int] = (),
    *,
    afresh: bool = False,
    also: Callable[[sa.Connection], object] = lambda _: None,
) -> Result:
    """Adds stored examples to a class, which may be new. With `afresh`, they replace those that it has."""
    label, plans, report = spelling(places, label), [], []
    if set(examples) & set(counter_examples):
        raise EarmarkError(f"{label}: one sound is both an example and a counter-example")
    with home.store.read() as db:
        rows = read_examples(db, [*examples, *counter_examples])
    known = home.classes().get(label)
    if not (examples or (known and known.examples and not afresh)):
        raise EarmarkError(f"{label}: needs at least one example")
    for place in places:
        usable = Summaries(home, place.model).trace_of
        yes, no = ([id for id in ids if usable(rows[id])] for ids in (examples, counter_examples))
        taught = Taught(known.id if known else f"{label} {min(rows)}")
        taught = (taught if afresh else place.classes.get(label, taught)).plus(yes, no)
        require_few(label, len(taught.sounds))
        if taught.examples and (yes or no):
            note = f"taught {label} from {count(len(taught.examples), 'sound')}"
            plans.append(_with_class(place, note, label, taught))
        elif not place.scope.room:
            report.append(f"The sensors that run {place.model.manifest.name} cannot learn from these sounds.")
    if not plans:
        raise EarmarkError(f"{label}: nothing is left of these sounds to learn from")
    if gone := sum(not row.traces for row in rows.values()):
        report.append(f"Nothing is left of {count(gone, 'sound')}, whose packets have been deleted.")
    if known and not known.examples:
        report.append(f"The earlier examples of {label} were not kept, so these take their place.")
    return _submit_class(home, plans, label, report, also, _namesake(home, places, label))


def drop(home: Home, label: str, examples: Sequence[int]) -> Result:
    """Takes examples or counter-examples out of a class."""
    label, places = _find(home, label)
    if unknown := set(examples) - set(home.classes()[label].sounds):
        raise EarmarkError(f"{label}: has no example {min(unknown)}")
    if not home.classes()[label].without(examples).examples:
        raise EarmarkError(f"{label}: would have no example left; remove the class instead")
    note = f"dropped {count(len(set(examples)), 'example')} of {label}"
    left = (
        (place, place.classes[label].without(examples)) for place in places if place.classes[label].examples
    )
    plans = [_with_class(place, note, label, each if each.examples else None) for place, each in left]
    return _submit_class(home, plans, label)


def remove(home: Home, label: str) -> Result:
    """Removes a taught class. Its history and its rules stay, so that a rollback loses nothing."""
    label, places = _find(home, label)
    candidates = derive_all(home, (_with_class(place, f"removed {label}", label, None) for place in places))
    report = [f"The stored events of {label} stay in the history."]
    with home.store.read() as db:
        idle = [rule["name"] for rule in stored_rules(db).values() if rule["label"] == label]
    if any(label in each.model.labels for each in candidates):
        report.append(f"The trained class {label} takes its place again.")
    elif idle:
        report.append(f"These alert rules do nothing until it is taught again: {', '.join(idle)}.")
    return submit(home, candidates, Origin.TAUGHT, report)


def rename(home: Home, label: str, new_label: str) -> Result:
    """Renames a taught class. Its settings, alert rules, verdicts and stored events follow."""
    (label, places), new_label, plans = _find(home, label), new_label.strip(), []
    everywhere = [*map(home.place, home.everywhere())]
    if (taken := spelling(everywhere, new_label)) != label and any(
        taken in (*place.classes, *place.model.labels) for place in everywhere
    ):
        raise EarmarkError(f"{taken}: a class has this name already")
    for place in places:
        classes = {new_label if name == label else name: each for name, each in place.classes.items()}
        plan = Plan.of(place, f"renamed {label} to {new_label}", classes)
        built_in = label in plan.base.taught_labels
        plans.append(replace(plan, base=renamed(plan.base, label, new_label)) if built_in else plan)
    namesake = _namesake(home, everywhere, new_label)
    candidates = derive_all(home, plans, {label: new_label, **namesake})
    return submit(home, candidates, Origin.TAUGHT, _set_aside(home, namesake))


def taught_label(home: Home, label: str) -> str:
    """Returns a taught class's label as it is spelt."""
    if (found := as_spelt(label, labels := home.classes())) not in labels:
        raise EarmarkError(f"{label}: is not a taught class ({', '.join(labels) or 'there is none'})")
    return found


def _find(home: Home, label: str) -> tuple[str, list[Place]]:
    label = taught_label(home, label)
    return label, [place for place in map(home.place, home.everywhere()) if label in place.classes]


def _with_class(place: Place, note: str, label: str, taught: Taught | None) -> Plan:
    """Plans to set or remove one class. The first release built its classes into the base."""
    classes = {name: each for name, each in (place.classes | {label: taught}).items() if each}
    plan = Plan.of(place, note, classes)
    return replace(plan, base=without_class(plan.base, label)) if label in plan.base.taught_labels else plan


def _submit_class(
    home: Home,
    plans: Sequence[Plan],
    label: str,
    remarks: Sequence[str] = (),
    also: Callable[[sa.Connection], object] = lambda _: None,
    namesake: Mapping[str, str] = {},
) -> Result:
    candidates = derive_all(home, plans, namesake)
    reports = [each for candidate in candidates for each in candidate.report.classes if each.label == label]
    if failed := [each for each in reports if not each.taught]:
        raise EarmarkError(str(failed[0]))
    report = [*map(str, reports[:1]), *remarks, *_set_aside(home, namesake)]
    return submit(home, candidates, Origin.TAUGHT, report, also=also)


def _namesake(home: Home, places: Sequence[Place], label: str) -> dict[str, str]:
    """Returns the renaming that keeps a new class from inheriting the verdicts on a removed one."""
    if any(label in row.thresholds for scope, row in home.serving.items() if scope in home.everywhere()):
        return {}
    halves = {place.scope.half for place in places}
    earlier = any(label in row.thresholds and row.sensor_half in halves for row in list_versions(home.store))
    return {label: ""} if earlier else {}


def _set_aside(home: Home, namesake: Mapping[str, str]) -> list[str]:
    """Changes the stored verdicts. It waits until the new class is learned, so that a failure loses none."""
    return [
        f"An earlier class called {label} was taken out of {count(number, 'verdict')}."
        for label in namesake
        if (number := set_aside(home.store, label))
    ]
