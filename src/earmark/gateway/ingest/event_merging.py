"""Merges the parts of sounds in single windows into the rows of `events` or `candidates`.

The rows always equal `merge` of all the stored parts, and they keep their ids as they change.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from earmark.gateway.database.events import as_event
from earmark.gateway.database.schema import packets
from earmark.gateway.database.scores import LONGEST_WINDOW_MS
from earmark.gateway.ingest.batch import Boot, StoredWindow, Values, WindowEvents
from earmark.gateway.ingest.model_registry import ModelRegistry
from earmark.gateway.ingest.sensor_past import SensorPast
from earmark.gateway.ingest.summarising import extended, needs_summary
from earmark.inference.events import STEADY_PAUSE, Event, merge

PAUSE_MS = round(1000 * STEADY_PAUSE)  # No event of any class outlasts a pause this long.

_SOUNDS = sa.select(packets.c.sounds).where(
    packets.c.boot_id == sa.bindparam("boot"),
    packets.c.uptime_ms.between(sa.bindparam("since"), sa.bindparam("until")),
)


class Change(NamedTuple):
    row: Values
    first: bool  # This is true if no row covered any of this sound before.


@dataclass
class _Track:
    """The added parts, removed parts and nearby stored rows of one class in one boot of one sensor."""

    threshold: float
    model_id: int
    steady: tuple[str, ...]
    added: dict[Event, StoredWindow] = field(default_factory=dict)
    removed: list[Event] = field(default_factory=list)
    rows: list[Values] = field(default_factory=list)


class EventMerger:
    def __init__(self, table: sa.Table) -> None:
        """`table` is `events` or `candidates`. Its name selects the field of WindowEvents to merge."""
        self._table, c = table, table.c
        near = sa.and_(
            c.boot_id == packets.c.boot_id,
            c.offset_uptime_ms >= packets.c.uptime_ms - PAUSE_MS,
            c.onset_uptime_ms <= packets.c.uptime_ms + LONGEST_WINDOW_MS + PAUSE_MS,
        )
        self._near = sa.select(table).join_from(packets, table, near)
        self._near = self._near.where(packets.c.id.in_(sa.bindparam("ids")))
        self._insert = table.insert().returning(table)
        self._update = table.update().where(c.id == sa.bindparam("row"))
        self._delete = table.delete().where(c.id.in_(sa.bindparam("ids")))

    def stitch(
        self, db: sa.Connection, boots: Mapping[int, Boot], registry: ModelRegistry, past: SensorPast
    ) -> list[Change]:
        """Update the table from this batch's scored windows, and return the rows that are new or changed.

        The windows must already have been written to `packets`.
        """
        inserts, updates, deletes = [], [], []
        firsts = set()
        for (boot_id, label), track in sorted(self._tracks(db, boots, registry).items()):
            spare = sorted(track.rows, key=lambda row: (row.get("truth") is None, row["id"]))
            for sound in merge([*track.added, *self._standing(db, track)], track.steady):
                before = [row for row in track.rows if _overlap(as_event(row), sound)]
                values = self._values(boots[boot_id], sound, track, before, past)
                if heir := next((row for row in spare if row in before), None):
                    spare.remove(heir)
                    if as_event(heir) != sound:
                        updates.append((heir, values))
                else:
                    inserts.append(values)
                    firsts |= set() if before else {(boot_id, label, values["onset_uptime_ms"])}
            deletes += [row["id"] for row in spare if row.get("truth") is None]
        if deletes:
            db.execute(self._delete, {"ids": deletes})
        self._write_updates(db, updates)
        changes = [Change({**values, "id": row["id"]}, False) for row, values in updates]
        inserts.sort(key=lambda row: row["onset_ms"])
        for row in db.execute(self._insert, inserts).mappings() if inserts else ():
            changes.append(Change({**row}, (row["boot_id"], row["label"], row["onset_uptime_ms"]) in firsts))
        return changes

    def _write_updates(self, db: sa.Connection, updates: list[tuple[Values, Values]]) -> None:
        """Write only the columns that differ, because SQLite rewrites each index on a column that is set."""
        alike: dict[tuple[str, ...], list[Values]] = {}
        for row, values in updates:
            changed = {name: value for name, value in values.items() if value != row[name]}
            alike.setdefault(tuple(changed), []).append({**changed, "row": row["id"]})
        for rows in alike.values():
            db.execute(self._update, rows)

    def _tracks(
        self, db: sa.Connection, boots: Mapping[int, Boot], registry: ModelRegistry
    ) -> dict[tuple[int, str], _Track]:
        """The tracks in which a part was added or removed, by boot id and label."""
        tracks: dict[tuple[int, str], _Track] = {}
        changed = set()
        for boot in boots.values():
            for window in boot.scored:
                old = self._parts(WindowEvents.from_json(window.stored)) if window.stored else set()
                new = self._parts(window.sounds or WindowEvents())
                limits = registry.limits(boot.sensor_id, window.packet.half)
                for part in old ^ new:
                    threshold = limits.rules[part.label].threshold if part.label in limits.rules else 1
                    fresh = _Track(threshold, limits.model_id, limits.steady)
                    track = tracks.setdefault((boot.id, part.label), fresh)
                    if part in new:
                        track.added[part] = window
                    else:
                        track.removed.append(part)
                    changed.add(window.id)
        found = db.execute(self._near, {"ids": list(changed)}).mappings() if changed else ()
        for row in {row["id"]: row for row in found}.values():
            if (key := (row["boot_id"], row["label"])) in tracks:
                tracks[key].rows.append({**row})
        return tracks

    def _standing(self, db: sa.Connection, track: _Track) -> Iterable[Event]:
        """Yield the stored sounds to merge with the new parts.

        A row is used whole, unless one of its parts was removed. Then its remaining parts are read again from
        the packets.
        """
        for row in track.rows:
            whole = as_event(row)
            if not any(_overlap(whole, part) for part in track.removed):
                yield whole
                continue
            since, until = row["onset_uptime_ms"] - LONGEST_WINDOW_MS, row["offset_uptime_ms"]
            for sounds in db.scalars(_SOUNDS, {"boot": row["boot_id"], "since": since, "until": until}):
                parts = self._parts(WindowEvents.from_json(sounds))
                yield from (part for part in parts if _overlap(whole, part))

    def _parts(self, sounds: WindowEvents) -> set[Event]:
        return set(getattr(sounds, self._table.name))

    def _values(
        self, boot: Boot, sound: Event, track: _Track, before: list[Values], past: SensorPast
    ) -> Values:
        onset, offset = round(1000 * sound.onset), round(1000 * sound.offset)
        added = [(part, window) for part, window in track.added.items() if _overlap(sound, part)]
        levels = [window.level_db for _, window in added]
        levels += [row["level_db"] for row in before]
        values: Values = {
            "sensor_id": boot.sensor_id,
            "boot_id": boot.id,
            "label": sound.label,
            "onset_ms": boot.clock.origin_ms + onset,
            "offset_ms": boot.clock.origin_ms + offset,
            "onset_uptime_ms": onset,
            "offset_uptime_ms": offset,
            "score": sound.score,
            "level_db": max((level for level in levels if level is not None), default=None),
            "summary": self._summary(added, track, before),
            "threshold": track.threshold,
            "model_id": track.model_id,
            "room": past.room(boot.sensor_id, boot.clock.origin_ms + onset),
        }
        if before:  # A sound that goes on keeps what was decided when it began.
            values |= {name: before[0][name] for name in ("model_id", "room")}
            reached = [
                row["threshold"] for row in before if row["threshold"] <= min(row["score"], sound.score)
            ]
            values["threshold"] = next(iter(reached), track.threshold)
        if "missed" in self._table.c:
            return values | {"missed": sound.score < values["threshold"]}
        return values | {"alerted_ms": next(filter(None, (row["alerted_ms"] for row in before)), None)}

    def _summary(
        self, added: list[tuple[Event, StoredWindow]], track: _Track, before: list[Values]
    ) -> bytes | None:
        """A sound's summary is all by the model that first scored it."""
        kept: bytes = (before and before[0]["summary"]) or b""
        if not before or before[0]["model_id"] == track.model_id:
            new = [each for each in added if needs_summary(self._table.name, *each, track.threshold)]
            kept = extended(kept, max((row["score"] for row in before), default=0), new)
        return kept or None


def _overlap(one: Event, other: Event) -> bool:
    return one.label == other.label and one.onset < other.offset and other.onset < one.offset
