"""Copies sounds into the store of examples, where retention does not reach them. Speech stays blurred."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from earmark.adaptation.from_files import read_excerpt, without_words
from earmark.adaptation.summaries import summarise
from earmark.common.errors import EarmarkError, printable
from earmark.gateway.database.events import SOUNDS, Span, named, sound_name
from earmark.gateway.database.examples import add_example, digest
from earmark.gateway.database.models import stored_model
from earmark.gateway.database.schema import sensors
from earmark.gateway.database.traces import Trace, read_trace
from earmark.gateway.jobs.home import Home, Place


def keep_sounds(home: Home, picked: Sequence[tuple[str, int]]) -> list[int]:
    """Stores events and near misses as examples, and returns the examples' ids."""
    with home.store.read() as db:
        rows = [db.execute(named(SOUNDS[kind]).where(SOUNDS[kind].c.id == id)).first() for kind, id in picked]
    if not all(rows):
        raise EarmarkError("a picked sound is no longer stored; it may have been joined to another")
    return [_keep(home, sound_name(*each), row) for each, row in zip(picked, rows, strict=True) if row]


def keep_spans(home: Home, spans: Sequence[Span]) -> list[int]:
    return [_keep(home, f"spans/{span.boot_id}/{span.onset_uptime_ms}", span) for span in spans]


def keep_files(home: Home, places: Sequence[Place], paths: Sequence[Path]) -> list[int]:
    """Stores recordings as examples, each as the packets that every kind of sensor would send for it."""
    ids, kinds = [], {place.model.manifest.sensor: place for place in places}.values()
    for path in paths:
        traces, faults = [], []
        for place in kinds:
            try:
                traces.append(_from_file(path, place))
            except EarmarkError as error:  # A .emk recording is of one kind of sensor.
                faults.append(error)
        if not traces:
            raise faults[0]
        content = b"".join(
            packet.payload for each in traces if each.excerpt for packet in each.excerpt.packets
        )
        with home.store.write() as db:
            ids.append(add_example(db, f"files/{digest(content)}", printable(path.name), traces))
    return ids


def _from_file(path: Path, place: Place) -> Trace:
    excerpt = read_excerpt(path, None, place.model)
    if (blurred := without_words(excerpt, place.model)) == excerpt:
        return Trace(place.version, None, excerpt, clear=True)
    return Trace(place.version, summarise(place.model, [excerpt], varied=True)[0], blurred)


def _keep(home: Home, identity: str, sound: Span | sa.Row[Any]) -> int:
    with home.store.read() as db:
        trace = read_trace(db, sound)
        unblurred = read_trace(db, sound, unblurred=home.keep_speech)
        source = db.scalars(sa.select(sensors.c.name).filter_by(id=sound.sensor_id)).one()
    if trace and not trace.clear and unblurred and unblurred.clear and unblurred.excerpt:
        model = stored_model(home.store, trace.version)
        trace = trace._replace(summary=summarise(model, [unblurred.excerpt], varied=True)[0])
    with home.store.write() as db:
        return add_example(db, identity, source, [trace] if trace else [], sound.onset_ms)
