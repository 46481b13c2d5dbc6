"""Learns from a name that the user gave to some picked sounds, or to a cluster."""

from collections.abc import Sequence

import sqlalchemy as sa

from earmark.adaptation.report import count
from earmark.gateway.database.events import SOUNDS, Span, label_event
from earmark.gateway.database.rules import CANDIDATE_FLOOR
from earmark.gateway.database.schema import candidates, clusters, sensors
from earmark.gateway.ingest.sensor_past import SensorPast
from earmark.gateway.jobs import learning, teaching
from earmark.gateway.jobs.deployment import Result
from earmark.gateway.jobs.home import Home
from earmark.gateway.jobs.keeping import keep_sounds, keep_spans
from earmark.transport.wire_format import now_ms

Picked = Sequence[tuple[str, int]]  # the kind and id of events and near misses


def name_sounds(
    home: Home,
    label: str,
    *,
    picked: Picked = (),
    counter_examples: Picked = (),
    cluster: int | None = None,
    replace_trained: bool = False,
) -> Result:
    """Teaches the name as a class. A trained class's name is a verdict instead, unless it is replaced."""
    places = [*map(home.place, home.everywhere())]
    label = teaching.spelling(places, label)
    with home.store.read() as db:
        members = db.scalar(sa.select(clusters.c.examples).filter_by(id=cluster)) or []
    spans = [Span(**fields) for fields in members]

    def forget_cluster(db: sa.Connection) -> None:
        db.execute(clusters.delete().filter_by(id=cluster))

    is_trained = label not in home.classes() and any(label in place.model.labels for place in places)
    if replace_trained or not is_trained:
        examples = [*keep_sounds(home, picked), *keep_spans(home, spans)]
        counters = keep_sounds(home, counter_examples)
        return teaching.teach(home, places, label, examples, counters, also=forget_cluster)
    with home.store.write() as db:
        forget_cluster(db)
        picked = [*picked, *(("near-misses", _add_miss(db, span, label)) for span in spans)]
    for kind, id in picked:
        label_event(home.store, id, label, SOUNDS[kind])
    marked = f"The model was trained on {label}, so no class was taught. "
    marked += f"Instead, {count(len(picked), 'sound')} got the verdict {label}."
    succeeded, lines = learning.correct(home)
    return Result(
        succeeded, [marked, *lines, *["The counter-examples were not used."] * bool(counter_examples)]
    )


def _add_miss(db: sa.Connection, span: Span, label: str) -> int:
    """A cluster's sounds have no rows to hold a verdict, so each becomes a near miss with a score of 0."""
    offset_ms = span.onset_ms + span.offset_uptime_ms - span.onset_uptime_ms
    row = {**span._asdict(), "offset_ms": offset_ms, "label": label, "score": 0, "threshold": CANDIDATE_FLOOR}
    sensor = db.execute(sa.select(sensors.c.room).filter_by(id=span.sensor_id)).one()
    row["room"] = SensorPast(db, {span.sensor_id: sensor}, now_ms()).room(span.sensor_id, span.onset_ms)
    return int(db.scalars(candidates.insert().values(**row, missed=True).returning(candidates.c.id)).one())
