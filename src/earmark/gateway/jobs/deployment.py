"""Stores derived models as versions, and puts them in service together."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from earmark.gateway.database.connection import Lock
from earmark.gateway.database.examples import delete_unused, parse_classes
from earmark.gateway.database.models import Origin, add_version, read_version
from earmark.gateway.database.schema import models
from earmark.gateway.database.serving import ServingScope, read_serving, serve
from earmark.gateway.jobs.derivation import Candidate
from earmark.gateway.jobs.home import Home
from earmark.gateway.jobs.summaries import forget_others
from earmark.transport.wire_format import now_ms

OVERTAKEN = "Another version went into service meanwhile."
UNCHANGED = "Nothing has changed, so no version was made."


class Result(NamedTuple):
    """Whether a job did all that was asked, and the sentences that tell the user what it did."""

    succeeded: bool
    lines: Sequence[str]


def submit(
    home: Home,
    candidates: Sequence[Candidate],
    origin: Origin,
    report: Sequence[str] = (),
    *,
    force: bool = False,
    also: Callable[[sa.Connection], object] = lambda _: None,
) -> Result:
    """Stores each candidate that differs from the model in service. Those that passed their checks serve.

    `also` makes further changes in the same transaction, if all went into service.
    """
    changed = [each for each in candidates if not _is_running(each)]
    files = {each.model.gateway_half_id: each.model for each in changed}
    packed = {half: model.to_bytes(compressed=False) for half, model in files.items()}
    outcomes: dict[tuple[int, str, tuple[str, ...], bool], list[ServingScope]] = {}
    with home.store.write(Lock.ENROLMENT) as db:
        serving, added_ms, stored = read_serving(db), now_ms(), dict[str, int]()
        # A lesson goes into service in every room or in none.
        overtaken = {scope: row.id for scope, row in serving.items()} != {
            scope: row.id for scope, row in home.serving.items()
        }
        for each in changed:
            plan, half = each.plan, each.model.gateway_half_id
            faults = (*plan.check_result.faults, *[OVERTAKEN] * overtaken)
            if (same := repr((half, plan.base_version, plan.classes, faults))) not in stored:
                about = {"origin": origin, "faults": faults, "report": report, "added_ms": added_ms}
                stored[same] = _base_as_it_is(db, each) or _add(db, each, packed[half], **about)
            serves = not overtaken and (plan.check_result.passed or force)
            note = "with no lessons" if stored[same] == plan.base_version else plan.note
            outcomes.setdefault((stored[same], note, faults, serves), []).append(plan.place.scope)
        chosen = {scope: key[0] for key, scopes in outcomes.items() if key[-1] for scope in scopes}
        serve(db, chosen)
        for each in candidates:  # A verdict that changes nothing has been learned all the same.
            if _is_running(each) or each.plan.place.scope in chosen:
                version = chosen.get(each.plan.place.scope, each.plan.place.version)
                db.execute(models.update().filter_by(id=version).values(verdicts=each.verdicts))
        if succeeded := len(chosen) == len(changed):
            also(db)
        in_use = (row.version for row in read_serving(db).values())
        forget_others(db, in_use, (each.summary_key for each in candidates))
        delete_unused(db)
    lines = [_outcome(*key, scopes) for key, scopes in outcomes.items()]
    return Result(succeeded, [*(lines or [UNCHANGED]), *report])


def _is_running(candidate: Candidate) -> bool:
    plan, place = candidate.plan, candidate.plan.place
    same_model = candidate.model.gateway_half_id == place.model.gateway_half_id
    return same_model and (plan.classes, plan.base_version) == (place.classes, place.base_version)


def _base_as_it_is(db: sa.Connection, candidate: Candidate) -> int:
    """The base's own version if nothing is left of what was learned, and otherwise 0."""
    base = read_version(db, candidate.plan.base_version)
    same = base.gateway_half == candidate.model.gateway_half_id
    return int(base.id) if same and parse_classes(base.classes) == candidate.plan.classes else 0


def _add(db: sa.Connection, candidate: Candidate, file: bytes, **about: object) -> int:
    plan = candidate.plan
    about |= {"note": plan.note, "room": plan.place.scope.room, "parent": plan.place.version}
    about |= {"base": plan.base_version, "classes": plan.classes, "scores": plan.check_result.scores}
    about |= {"verdicts": candidate.verdicts, "summary_key": candidate.summary_key}
    about |= {"thresholds": candidate.thresholds}
    return add_version(db, candidate.model, file, **about)


def _outcome(version: int, note: str, faults: Sequence[str], serves: bool, scopes: list[ServingScope]) -> str:
    state = "is in service" if serves else "was kept out of service"
    return " ".join([f"Version {version} ({note}) {state} for {', '.join(map(str, scopes))}.", *faults])
