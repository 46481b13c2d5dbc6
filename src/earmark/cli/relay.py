"""Pass Bluetooth sensors' packets on to a gateway elsewhere. It needs no key."""

import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add_destination(parser)


def add_destination(parser: ArgumentParser) -> None:
    known = os.environ.get("EARMARK_TO")  # other users can read a command line, and so its passwords
    parser.add_argument(
        "--to",
        default=known,
        required=not known,
        metavar="URL",
        help="http[s]://GATEWAY:PORT or mqtt[s]://USER:PASSWORD@BROKER (default: $EARMARK_TO)",
    )
    parser.add_argument("--spool", type=Path, metavar="DIR", help="where packets wait for the gateway")


def spool_path(arguments: Namespace, name: str) -> Path:
    from platformdirs import user_state_path

    return Path(arguments.spool or user_state_path("earmark", appauthor=False) / "spool") / f"{name}.spool"


def run_as_service(*, ends_by_itself: bool = False) -> None:
    """Warnings go to standard error, and SIGTERM is an orderly end: a success, unless work is left undone."""
    import logging

    logging.basicConfig(format="earmark: %(message)s")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number if ends_by_itself else 0))


def run(arguments: Namespace) -> int:
    from earmark.link.relay import relay
    from earmark.link.spool import Spool
    from earmark.link.uplink import open_uplink

    run_as_service()
    with (
        closing(open_uplink(arguments.to)) as uplink,
        closing(Spool(spool_path(arguments, "relay"))) as spool,
    ):
        print(f"Passing Bluetooth sensors' packets on to {uplink.name}. Ctrl-C stops.", file=sys.stderr)
        relay(spool, uplink)
    return 0
