"""Options and messages that several commands share."""

import sys
from argparse import ArgumentParser

from earmark.errors import printable


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="home20", help="a shipped model's name, or a file (default: home20)"
    )


def add_every_window(parser: ArgumentParser) -> None:
    parser.add_argument("--every-window", action="store_true", help="send windows that a sensor would skip")


def complain(message: object) -> None:
    print(f"earmark: {printable(str(message))}", file=sys.stderr)
