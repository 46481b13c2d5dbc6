"""Run a gateway and its dashboard on three simulated rooms, or on your own file."""

import math
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.common import add_model, add_path
from earmark.cli.encode import describe
from earmark.common.errors import EarmarkError
from earmark.inference.event_formats import EventWriter, padded

if TYPE_CHECKING:
    from earmark.gateway.service import Gateway

UNWATCHED_SECONDS = 10
STEP_SECONDS = 0.1


def configure(parser: ArgumentParser) -> None:
    add_path(parser, "audio", "AUDIO", "a file to play instead of the rooms", nargs="?")
    parser.add_argument(
        "--seconds",
        type=float,
        metavar="N",
        help=f"stop after N seconds (default: at Ctrl-C, or without a terminal after {UNWATCHED_SECONDS})",
    )
    parser.add_argument(
        "--port", type=int, default=0, metavar="N", help="the dashboard's port (default: any free one)"
    )
    add_model(parser)


def run(arguments: Namespace) -> None:
    from tempfile import TemporaryDirectory

    from earmark.gateway.service import Gateway
    from earmark.gateway.web.server import Server

    seconds = arguments.seconds
    if seconds is None:
        watched = sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()
        seconds = math.inf if watched else 0 if arguments.audio else UNWATCHED_SECONDS
    elif not seconds >= 0:
        raise EarmarkError(f"--seconds: needs 0 or more, not {seconds:g}")
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        # These signals act like Ctrl-C, so that the temporary folder is removed.
        signal.signal(signal.Signals[name], signal.default_int_handler)
    with (
        TemporaryDirectory(prefix="earmark-demo-") as data,
        Gateway(Path(data)) as gateway,
        Server(gateway, port=arguments.port) as server,
    ):
        ending = "Ctrl-C ends it" if math.isinf(seconds) else f"It ends after {seconds:g} s"
        invitation = f"\nDashboard: {server.login_link}\n{ending}, and nothing is kept.\n"
        show = _show_file if arguments.audio else _show_rooms
        show(gateway, arguments, invitation, seconds)


def _show_rooms(gateway: "Gateway", arguments: Namespace, invitation: str, seconds: float) -> None:
    from collections import deque

    from earmark.datasets.demo import ROOMS
    from earmark.gateway.database.outbox import Feed, MessageKind, OutboxMessage
    from earmark.gateway.demo import Room

    rooms, notices = [Room(gateway, name, arguments.model) for name in ROOMS], deque[OutboxMessage]()
    print("Three simulated rooms send encrypted packets to a gateway.")
    print("Their sounds are synthesised in code, not recorded. For your own: earmark demo FILE\n")
    for name, script in ROOMS.items():
        print(f"  {name:<8} {'; '.join(description for _, description, _ in script)}")
    print(f"{invitation}\nFrom the packets alone, the gateway finds:", flush=True)
    with suppress(KeyboardInterrupt), Feed(gateway.store, notices.extend):
        end = time.monotonic() + seconds
        while True:
            for room in rooms:
                room.catch_up()
            time.sleep(STEP_SECONDS)
            while notices:
                if (notice := notices.popleft()).kind == MessageKind.EVENT:
                    clock = time.strftime("%H:%M:%S", time.localtime(notice.onset_ms / 1000))
                    print(
                        f"  {clock}  {notice.room:<8} {padded(notice.label)} {notice.score:.2f}", flush=True
                    )
            if time.monotonic() >= end:
                return


def _show_file(gateway: "Gateway", arguments: Namespace, invitation: str, seconds: float) -> None:
    from earmark.gateway.demo import play_file

    traffic, events = play_file(gateway, arguments.audio, arguments.model)
    print(f"A simulated sensor sends {describe(traffic)}.\n\nFrom the packets alone, the gateway finds:")
    EventWriter(sys.stdout, "table").write(str(arguments.audio), events)
    if seconds:
        print(invitation, flush=True)
    end = time.monotonic() + seconds
    with suppress(KeyboardInterrupt):
        while time.monotonic() < end:
            time.sleep(STEP_SECONDS)
