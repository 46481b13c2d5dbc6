"""Routes that list events and near misses, and record the user's corrections."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query
from pydantic import AwareDatetime, BaseModel, Field

from earmark.gateway.database.connection import Store
from earmark.gateway.database.events import label_event, named
from earmark.gateway.database.outputs import undelivered_events
from earmark.gateway.database.schema import boots, candidates, events
from earmark.gateway.web.api.shapes import Filter, Id, Input, Sound, Text, TheStore, sound_fields, to_ms

LONG_SOUND_MS = 3_600_000

router = APIRouter(tags=["events"])


class NearMiss(Sound):
    threshold: float = Field(description="The class's threshold when the sound was heard")
    level_db: float | None = Field(description="Its highest sound level, in dBFS")
    model_version: int | None = Field(description="The version that scored it")
    truth: str | None = Field(description='What the user says that it was: a label, or "" for none')


class Event(NearMiss):
    alerted: bool
    undelivered: bool = Field(description="Whether it raised an alert that no output has taken")


class Paging(Filter):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(
        None, pattern=r"^-?[0-9]{1,18}_[0-9]{1,18}$", description="The last page's `next`"
    )
    ends_after: AwareDatetime | None = Field(None, description="Only sounds that lasted beyond this time")

    def conditions(self, table: sa.Table) -> list[sa.ColumnElement[bool]]:
        found = super().conditions(table)
        if self.ends_after:
            time_ms = to_ms(self.ends_after)
            found += [table.c.offset_ms > time_ms, table.c.onset_ms >= _earliest_onset(table, time_ms)]
        return found


class EventPage(BaseModel):
    events: list[Event]
    next: str | None


class NearMissPage(BaseModel):
    near_misses: list[NearMiss]
    next: str | None


class Truth(Input):
    truth: Text | None


@router.get("/events")
def list_events(store: TheStore, paging: Annotated[Paging, Query()]) -> EventPage:
    """List events, newest first, a page at a time.

    Events that arrive between two requests never shift or repeat the later pages.
    """
    rows, cursor = _page(store, events, paging)
    return EventPage(events=_events(store, rows), next=cursor)


@router.get("/near-misses")
def list_near_misses(store: TheStore, paging: Annotated[Paging, Query()]) -> NearMissPage:
    """List the sounds that were recorded but stayed below their class's threshold, newest first."""
    rows, cursor = _page(store, candidates, paging, candidates.c.missed == sa.true())
    return NearMissPage(near_misses=[NearMiss(**sound_fields(row._asdict())) for row in rows], next=cursor)


@router.get("/events/{id}")
def get_event(store: TheStore, id: Id) -> Event:
    return _events(store, [find_sound(store, events, id)])[0]


@router.patch("/events/{id}")
def set_truth(store: TheStore, id: Id, change: Truth) -> Event:
    """Record what an event really was.

    Retention then keeps the event and its packets. Null undoes the correction.
    """
    find_sound(store, events, id)
    label_event(store, id, change.truth)
    return get_event(store, id)


@router.get("/near-misses/{id}")
def get_near_miss(store: TheStore, id: Id) -> NearMiss:
    return NearMiss(**sound_fields(find_sound(store, candidates, id)._asdict()))


@router.patch("/near-misses/{id}")
def set_near_miss_truth(store: TheStore, id: Id, change: Truth) -> NearMiss:
    """Record what a near miss really was. Giving its own label means that it should have been detected."""
    find_sound(store, candidates, id)
    label_event(store, id, change.truth, candidates)
    return get_near_miss(store, id)


def find_sound(store: Store, table: sa.Table, id: int) -> sa.Row[Any]:
    with store.read() as db:
        row = db.execute(named(table).where(table.c.id == id)).first()
    if not row:
        raise HTTPException(404, "there is no such sound; it may have been joined to another, or deleted")
    return row


def _page(
    store: Store, table: sa.Table, paging: Paging, *conditions: sa.ColumnElement[bool]
) -> tuple[list[sa.Row[Any]], str | None]:
    order = table.c.onset_ms.desc(), table.c.id.desc()
    # The ids come from an index alone, so that rows which a filter rejects are never read.
    ids = sa.select(table.c.id).where(*conditions, *paging.conditions(table))
    if paging.cursor:
        onset_ms, id = map(int, paging.cursor.split("_"))
        ids = ids.where(table.c.onset_ms <= onset_ms, (table.c.onset_ms < onset_ms) | (table.c.id < id))
    ids = ids.order_by(*order).limit(paging.limit + 1).correlate(None)
    with store.read() as db:
        rows = db.execute(named(table).where(table.c.id.in_(ids)).order_by(*order)).all()
    page = list(rows[: paging.limit])
    return page, f"{page[-1].onset_ms}_{page[-1].id}" if len(rows) > len(page) else None


def _earliest_onset(table: sa.Table, time_ms: int) -> sa.ScalarSelect[Any]:
    """A bound on the onsets of the sounds that ended after a time, which saves reading all earlier rows.

    Only each boot's own offsets have an index. The fixed margin covers revoked sensors, which have no boots.
    """
    sound = table.alias().c
    # Adding zero keeps the database from looking for the minimum along the index of all onsets.
    in_boot = sa.select(sa.func.min(sound.onset_ms + 0)).where(
        sound.boot_id == boots.c.id, sound.offset_uptime_ms > time_ms - boots.c.origin_ms
    )
    onsets = sa.union_all(
        sa.select(in_boot.correlate(boots).scalar_subquery().label("ms")).select_from(boots),
        sa.select(sa.literal(time_ms - LONG_SOUND_MS, sa.BigInteger)),
    ).subquery()
    return sa.select(sa.func.min(onsets.c.ms)).scalar_subquery()


def _events(store: Store, rows: list[sa.Row[Any]]) -> list[Event]:
    alerted = {row.id for row in rows if row.alerted_ms is not None}
    undelivered = undelivered_events(store, list(alerted))
    return [
        Event(**sound_fields(row._asdict()), alerted=row.id in alerted, undelivered=row.id in undelivered)
        for row in rows
    ]
