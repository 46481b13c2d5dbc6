"""Name the scene of a recording, with models small enough for a microcontroller."""

from argparse import ArgumentParser

from earmark.cli.common import add_commands


def configure(parser: ArgumentParser) -> None:
    add_commands(parser, __name__, ("classify", "budget", "export", "train", "evaluate", "search"))
