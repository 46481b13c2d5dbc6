"""Print the events that the gateway has stored, oldest first."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime

from earmark.cli.common import add_data, data_folder
from earmark.common.errors import EarmarkError
from earmark.inference.event_formats import FORMATS


def configure(parser: ArgumentParser) -> None:
    add_data(parser)
    parser.add_argument(
        "--format", choices=FORMATS, default="table", help="the output format (default: table)"
    )
    parser.add_argument("--sensor", metavar="NAME", help="print only this sensor's events")
    parser.add_argument("--label", metavar="CLASS", help="print only events of this class")
    parser.add_argument(
        "--since", type=_time_ms, metavar="TIME", help="the earliest onset, as 2027-01-31T18:00"
    )
    parser.add_argument("--until", type=_time_ms, metavar="TIME", help="print only onsets before this time")


def _time_ms(text: str) -> int:
    try:
        return round(1000 * datetime.fromisoformat(text.strip()).timestamp())
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is no time like 2027-01-31 or 2027-01-31T18:00") from None


def run(arguments: Namespace) -> int:
    from earmark.common.text import as_spelt
    from earmark.gateway.database.audioset_classes import Classes
    from earmark.gateway.database.connection import open_store
    from earmark.gateway.database.events import read_events
    from earmark.gateway.database.rules import require_label
    from earmark.gateway.database.schema import events
    from earmark.gateway.database.sensors import find_sensor
    from earmark.gateway.event_export import write_events

    if arguments.format == "audacity" and not arguments.sensor:
        raise EarmarkError("--format audacity is for one sensor; name it with --sensor")
    with open_store(data_folder(arguments)) as store:
        conditions = []
        if arguments.sensor:
            conditions.append(events.c.sensor_id == find_sensor(store, arguments.sensor, revoked_too=True))
        if arguments.label:
            label = as_spelt(arguments.label, Classes.read(store).labels)
            conditions.append(events.c.label == label)
            if not next(read_events(store, conditions[-1]), None):  # A removed class's events stay.
                require_label(store, label)
        if arguments.since is not None:
            conditions.append(events.c.onset_ms >= arguments.since)
        if arguments.until is not None:
            conditions.append(events.c.onset_ms < arguments.until)
        found = write_events(sys.stdout, read_events(store, *conditions), arguments.format)
    if not found and arguments.format == "table":
        print("No event fits." if conditions else "No event is stored yet.", file=sys.stderr)
    return 0
