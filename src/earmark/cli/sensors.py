"""Enrol the gateway's sensors, list them and change them."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.common import add_actions, add_data, add_model, data_folder, table
from earmark.common.errors import EarmarkError, printable

if TYPE_CHECKING:
    from earmark.gateway.database.connection import Store

ACTIONS = {
    "add": ("enrol a sensor and write its key file, or add a camera or microphone", "name"),
    "list": ("show each sensor's state and traffic, and the packets that were refused",),
    "source": ("give a camera or microphone another address or password", "name", "source"),
    "rename": ("give a sensor another name", "name", "new_name"),
    "room": ("put a sensor in a room", "name", "room"),
    "pause": ("discard what a sensor sends", "name"),
    "resume": ("store a paused sensor's packets again", "name"),
    "revoke": ("erase a sensor's key or source for good; its events stay", "name"),
    "use": ("move all sensors whose packets a model can read to it, with what they have learned", "model"),
}
OPERANDS = {
    "name": "the sensor's name",
    "new_name": "the name to give it",
    "room": "the room's name",
    "source": "a stream's URL, mic or mic:NAME, which the gateway hears itself; - asks for it unseen",
    "model": "a shipped model's name, or a file",
}
STATES = {"pause": "paused", "resume": "active", "revoke": "revoked"}


def configure(parser: ArgumentParser) -> None:
    actions = add_actions(parser, {name: description for name, (description, *_) in ACTIONS.items()})
    for name, action in actions.items():
        for operand in ACTIONS[name][1:]:
            action.add_argument(operand, metavar=operand.upper(), help=OPERANDS[operand])
        add_data(action)
    add = actions["add"]
    kind = add.add_mutually_exclusive_group(required=True)
    kind.add_argument("--out", type=Path, metavar="KEYFILE", help="where to write the key")
    kind.add_argument("--source", metavar="URL", help=OPERANDS["source"])
    add.add_argument("--room", default="", help="the room that the sensor is in")
    add_model(add)


def run(arguments: Namespace) -> int:
    from earmark.gateway.database import sensors, sources
    from earmark.gateway.database.connection import open_store
    from earmark.gateway.database.schema import SensorState
    from earmark.gateway.database.serving import in_service

    action = arguments.action
    if action == "add" and arguments.out and arguments.out.exists():
        raise EarmarkError(f"{arguments.out}: exists already, and may hold another sensor's only key")
    source = _source(arguments)
    with open_store(data_folder(arguments), create=action in ("add", "use")) as store:
        if action == "add" and source:
            key = sensors.enrol(
                store, arguments.name, room=arguments.room, model=arguments.model, source=source
            )
            print(printable(f"{key.name} is sensor {key.sensor}. `earmark sensors list` shows its state"))
        elif action == "add":
            key = sensors.enrol(
                store, arguments.name, room=arguments.room, model=arguments.model, out=arguments.out
            )
            print(printable(f"{key.name} is sensor {key.sensor}. Its key is in {arguments.out}"))
        elif action == "source":
            sources.change_source(store, sensors.find_sensor(store, arguments.name), source)
        elif action == "list":
            _list(store)
            _list_sources(store)
        elif action == "use":
            _use(arguments, store)
        elif action == "rename":
            sensors.rename(store, sensors.find_sensor(store, arguments.name), arguments.new_name)
        elif action == "room":
            sensors.set_room(store, sensors.find_sensor(store, arguments.name), arguments.room)
        else:
            sensors.set_state(store, sensors.find_sensor(store, arguments.name), SensorState(STATES[action]))
        if action == "add" and any(row.origin != "shipped" for row in in_service(store).values()):
            _extend(store, key.sensor)
    return 0


def _use(arguments: Namespace, store: "Store") -> None:
    from earmark import load_model
    from earmark.cli.gateway_learning import report
    from earmark.gateway.database.schema import SensorState
    from earmark.gateway.database.sensors import list_sensors
    from earmark.gateway.jobs.moving import use_base
    from earmark.gateway.settings import read_settings

    keep_speech = read_settings(data_folder(arguments)).retention.keep_speech
    report(use_base(store, arguments.model, keep_speech=keep_speech))
    half = load_model(arguments.model).sensor_half_id
    in_use = [sensor for sensor in list_sensors(store) if sensor.state != SensorState.REVOKED]
    if others := ", ".join(sensor.name for sensor in in_use if sensor.sensor_half != half):
        print(printable(f"These sensors have another sensor half, so they keep their model: {others}."))


def _extend(store: "Store", sensor_id: int) -> None:
    from earmark.gateway.jobs.moving import extend

    for line in extend(store, sensor_id):
        print(printable(line))


def _source(arguments: Namespace) -> str:
    """The source that was given, if any. With `-`, it stays out of the shell's history and process list."""
    from getpass import getpass

    from earmark.transport.source_address import MAX_LENGTH, checked

    if (source := getattr(arguments, "source", None)) == "-":
        with suppress(EOFError, UnicodeError):
            source = getpass("URL: ") if sys.stdin.isatty() else sys.stdin.readline(2 * MAX_LENGTH)
    return "" if source is None else checked(source)


def _list(store: "Store") -> None:
    from earmark.gateway.database.schema import EVERY_SENSOR
    from earmark.gateway.database.sensors import list_sensors, read_refusals
    from earmark.gateway.event_export import local_time
    from earmark.transport.uploader import EXPLANATIONS
    from earmark.transport.wire_format import Reason

    refusals = read_refusals(store)

    def refused(sensor_id: int) -> str:
        return ", ".join(f"{count} {reason}" for reason, count in refusals.get(sensor_id, {}).items())

    rows = [
        [
            "id",
            "name",
            "room",
            "state",
            "last contact",
            "battery",
            "level",
            "packets",
            "lost",
            "lost lately",
            "bytes",
            "refused",
        ]
    ]
    for sensor in list_sensors(store):
        contact = local_time(sensor.contact_ms) if sensor.contact_ms else "never"
        battery = f"{sensor.battery_mv / 1000:.2f} V" if sensor.battery_mv else ""
        about = sensor.id, sensor.name, sensor.room, sensor.state, contact, battery
        level = f"{sensor.level_db:.0f} dBFS" if sensor.online and sensor.level_db is not None else ""
        traffic = sensor.packets, sensor.lost, f"{sensor.recent_loss:.0%}", sensor.bytes
        rows.append([*map(str, (*about, level, *traffic)), refused(sensor.id)])
    print(table(rows, left=len(rows[0])))
    for sensor in list_sensors(store):
        if sensor.refusal:
            print(printable(f"{sensor.name} is sending, but {EXPLANATIONS[Reason(sensor.refusal)]}"))
    if EVERY_SENSOR in refusals:
        print(f"Refused from other senders: {refused(EVERY_SENSOR)}")


def _list_sources(store: "Store") -> None:
    from earmark.gateway.database.sensors import list_sensors
    from earmark.gateway.database.sources import list_sources
    from earmark.gateway.event_export import local_time

    sources, rows = list_sources(store), [["name", "source", "state", "last error"]]
    for sensor in list_sensors(store):
        if source := sources.get(sensor.id):
            error = f"{local_time(source.error_ms)} {source.error}" if source.error_ms else ""
            rows.append([sensor.name, source.shown, source.state, error])
    if sources:
        print(f"\n{table(rows, left=len(rows[0]))}")
