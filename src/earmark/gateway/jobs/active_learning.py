"""Chooses what to ask the user: whether an event was right, and what a recurring sound is called."""

from itertools import chain, zip_longest
from typing import Any

import sqlalchemy as sa

from earmark.adaptation.active_learning import most_useful
from earmark.adaptation.clustering import discover
from earmark.adaptation.inputs import Excerpt
from earmark.common.errors import EarmarkError
from earmark.gateway.database.events import SOUNDS, Span, named, sound_name
from earmark.gateway.database.examples import read_examples
from earmark.gateway.database.schema import boots, clusters
from earmark.gateway.jobs.home import Home, Place
from earmark.inference import speech_blurring

CONSIDERED = {"events": 100, "near-misses": 40}  # the latest, shared between the places
ANSWERS = 100  # the latest verdicts; sounds that resemble those are not asked about again
SEARCHED, DAYS = 4000, 30.0  # packets at most, and the time that they are drawn from
EXAMPLES = 12  # that are stored for each cluster

Question = tuple[str, sa.Row[Any]]  # the kind of sound, and its row


def queue(home: Home, count: int) -> list[Question]:
    """Returns the sounds to ask about, with the most useful first and the places taking turns."""
    scopes = home.served()
    return _in_turn(*(_ranked(home, home.place(scope), places=len(scopes)) for scope in scopes))[:count]


def _ranked(home: Home, place: Place, *, places: int) -> list[Question]:
    """Ranks one place's sounds. Near misses, which are all uncertain, get only every third position."""
    found: list[Question] = []
    with home.store.read() as db:
        ids = (id for each in place.classes.values() for id in each.sounds)
        taught = {row.identity for row in read_examples(db, ids).values()}
        for kind, table in SOUNDS.items():
            fresh = named(table).where(table.c.truth.is_(None), place.material.heard(table))
            fresh = fresh.where(table.c.missed == sa.true()) if "missed" in table.c else fresh
            fresh = fresh.where(table.c.label != speech_blurring.LABEL).order_by(table.c.onset_ms.desc())
            found += [(kind, row) for row in db.execute(fresh.limit(max(10, CONSIDERED[kind] // places)))]
    found = [(kind, row) for kind, row in found if sound_name(kind, row.id) not in taught]
    usable = {
        (excerpt, row.label): (kind, row) for kind, row in found if (excerpt := place.material.excerpt(row))
    }
    sounds, answered = list(usable), place.material.corrections(ANSWERS)
    best = [usable[sounds[at]] for at in most_useful(place.model, sounds, answered, len(sounds))]
    events, misses = ([question for question in best if question[0] == kind] for kind in SOUNDS)
    return _in_turn(events[::2], events[1::2], misses)


def _in_turn(*queues: list[Question]) -> list[Question]:
    return list(filter(None, chain(*zip_longest(*queues))))


def find_clusters(home: Home) -> int:
    """Stores the recurring unknown sounds in place of those found before, and returns their number."""
    found: list[list[Excerpt]] = []
    places = [home.place(scope) for scope in home.served()]
    searches = [(place.model, place.material.streams(SEARCHED // len(places), days=DAYS)) for place in places]
    if not any(streams for _, streams in searches):
        raise EarmarkError("there are no packets to search")
    for model, streams in searches:
        found += discover(model, streams) if streams else []
    with home.store.write() as db:
        db.execute(clusters.delete())
        for members in sorted(found, key=len, reverse=True):
            examples = [_span(db, excerpt)._asdict() for excerpt in members[:EXAMPLES]]
            db.execute(clusters.insert(), {"count": len(members), "examples": examples})
    return len(found)


def _span(db: sa.Connection, excerpt: Excerpt) -> Span:
    packet, onset, offset = excerpt.packets[-1], round(1000 * excerpt.onset), round(1000 * excerpt.offset)
    boot = db.execute(sa.select(boots).filter_by(sensor_id=packet.sensor, boot=packet.boot - 2**63)).one()
    return Span(packet.sensor, boot.id, onset, offset, boot.origin_ms + onset)
