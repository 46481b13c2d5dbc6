"""Options and messages that several commands share."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.errors import printable


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model", default="home20", help="a shipped model's name, or a file (default: home20)"
    )


def add_every_window(parser: ArgumentParser) -> None:
    parser.add_argument("--every-window", action="store_true", help="send windows that a sensor would skip")


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, metavar="DIR", help="default: earmark in your user data folder")


def data_folder(arguments: Namespace) -> Path:
    from platformdirs import user_data_path

    given: Path | None = arguments.data
    return given or user_data_path("earmark", appauthor=False)


def complain(message: object) -> None:
    print(f"earmark: {printable(str(message))}", file=sys.stderr)
