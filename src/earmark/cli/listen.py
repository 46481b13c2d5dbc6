"""Use this computer as a sensor that listens to a microphone, a network stream or audio files."""

import os
import re
import sys
import threading
from argparse import ArgumentParser, Namespace
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.clock_options import add_clock
from earmark.cli.common import add_every_window, add_model, add_packet_bytes, complain
from earmark.cli.service import add_destination, run_as_service, spool_path
from earmark.common.errors import EarmarkError, printable

if TYPE_CHECKING:
    from earmark.transport.listener import Listener
    from earmark.transport.uploader import Fill


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="SOURCE",
        help="mic, mic:NAME, a stream's URL, or files and folders (default: $EARMARK_SOURCE, or mic)",
    )
    add_destination(parser)
    parser.add_argument("--key", type=Path, required=True, metavar="KEYFILE", help="this sensor's key file")
    parser.add_argument("--fast", action="store_true", help="send files at once, not in real time")
    add_clock(parser, "modified", "now")
    add_model(parser)
    add_every_window(parser)
    add_packet_bytes(parser)


def run(arguments: Namespace) -> int:
    from hashlib import sha256

    from earmark import load_model
    from earmark.sensor.keyfile import SensorKey
    from earmark.transport.file_run import FileRun
    from earmark.transport.listener import Listener
    from earmark.transport.spool import Spool
    from earmark.transport.uplink import open_uplink
    from earmark.transport.uploader import deliver

    sources = arguments.sources or [os.environ.get("EARMARK_SOURCE") or "mic"]
    if (live := any(map(_is_live, sources))) and len(sources) > 1:
        raise EarmarkError("a sensor has one microphone or stream; enrol a sensor for each")
    if (arguments.start or arguments.timezone) and (live or not arguments.fast):
        raise EarmarkError("--start and --timezone date the files that --fast sends")
    files = [] if live else _dated_files(sources, arguments)
    key, model = (
        SensorKey.load(arguments.key),
        load_model(arguments.model).with_packet_bytes(arguments.packet_bytes),
    )
    # Each pair of key and model has its own spool, because packets left by another pair would always be
    # refused.
    name = f"{sha256(key.key).hexdigest()[:16]}-{model.sensor_half_id:08x}"
    # Packets from files are spooled in memory. On disk, those left by a stopped run would be sent again along
    # with the next run's.
    path, failures = spool_path(arguments, name) if live else None, list[EarmarkError]()
    file_run = (
        FileRun(spool_path(arguments, name), map(Path, sources)) if arguments.fast and not live else None
    )

    def play(stopping: threading.Event) -> None:
        for file, start in files:
            try:
                listener.play(file, fast=arguments.fast, stopping=stopping, run=file_run, start=start)
            except EarmarkError as error:
                failures.append(error)
                if not stopping.is_set():
                    complain(error)
            if stopping.is_set():
                return

    run_as_service(ends_by_itself=not live)
    with closing(open_uplink(arguments.to)) as uplink, closing(Spool(path)) as spool:
        listener = Listener(model, key, spool, every_window=arguments.every_window)
        fill = _live_source(sources[0], listener, model.manifest.sensor.rate) if live else play
        deliver(spool, uplink, fill=fill, settle=listener.settle)
    if file_run:
        file_run.finish()
    if listener.acknowledged:
        print(printable(f"{key.name}: {listener.acknowledged} packets acknowledged"), file=sys.stderr)
    return int(bool(failures))


def _dated_files(sources: list[str], arguments: Namespace) -> list[tuple[Path, float]]:
    from earmark import audio
    from earmark.reporting.clock import in_order, zone_named
    from earmark.reporting.file_times import JUST_ENDED, start_times

    paths = [path for source in sources for path in in_order(audio.find_files([Path(source)]))]
    if not arguments.fast:
        return [(path, JUST_ENDED) for path in paths]
    paths = in_order(paths) if isinstance(arguments.start, datetime) else paths
    return list(zip(paths, start_times(paths, arguments.start, zone_named(arguments.timezone)), strict=False))


def _is_live(source: str) -> bool:
    """Whether the source is a microphone or a stream.

    A mistyped URL counts as a stream, or its password would be printed as the name of a missing file.
    """
    return source == "mic" or (bool(re.search(r"^mic:|:/|:.*[@?]", source)) and not os.path.lexists(source))


def _live_source(source: str, listener: "Listener", rate: int) -> "Fill":
    from earmark.transport.live_sources import keep_hearing
    from earmark.transport.outage import Outage
    from earmark.transport.source_address import opener, shown

    return partial(keep_hearing, opener(source), rate, listener.hear, Outage(shown(source)))
