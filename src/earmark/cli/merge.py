"""Combine the models of several rooms or homes into one."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.cli.learning import check_out, save


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="adapted or taught from one trained model")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL")


def run(arguments: Namespace) -> int:
    from earmark import load_model
    from earmark.learning.merging import merge

    check_out(arguments.out, arguments.models)
    save(merge([load_model(source) for source in arguments.models]), arguments.out)
    return 0
