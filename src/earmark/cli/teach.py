"""Add a sound to a model, from a few examples."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.cli.common import add_flag, add_path
from earmark.cli.learning_options import add_target, check_no_loss, on_gateway, save, starting_model
from earmark.common.errors import EarmarkError, printable
from earmark.common.progress import show


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the new class's name")
    add_path(parser, "paths", "AUDIO", "about five recordings of the sound, or a folder of them", nargs="+")
    similar = "recordings of similar sounds that must not raise the class"
    add_path(
        parser, "--not", "AUDIO", similar, dest="counter_examples", nargs="+", action="extend", default=[]
    )
    add_target(parser)
    add_flag(parser, "--force", "has no effect, because no check refuses a taught class")


def run(arguments: Namespace) -> None:
    from earmark import audio
    from earmark.adaptation.from_files import teach_sources
    from earmark.sensor.recording import SUFFIX

    suffixes = audio.AUDIO_SUFFIXES | {SUFFIX}
    if Path(arguments.label).suffix.lower() in suffixes:
        raise EarmarkError(printable(f"{arguments.label}: the class's name must come before the files"))
    paths = audio.find_files(arguments.paths, suffixes)
    counters = audio.find_files(arguments.counter_examples, suffixes) if arguments.counter_examples else []
    if both := {path.resolve() for path in paths} & {path.resolve() for path in counters}:
        raise EarmarkError(f"{min(both)}: is both an example and a counter-example")

    if on_gateway(arguments):
        from earmark.cli import gateway_learning

        gateway_learning.teach(arguments, paths, counters)
        return
    start = starting_model(arguments)
    check_no_loss(arguments.out, [*paths, *counters, arguments.model], [*start.labels, arguments.label])
    show(f"teaching {arguments.label}")
    model, report = teach_sources(start, arguments.label, paths, counters)
    show("")
    print(printable(str(report)), file=sys.stderr)
    save(model, arguments.out)
