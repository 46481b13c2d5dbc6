"""Add a sound to a model, from a few examples."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from earmark.cli.learning import add_target, check_out, on_gateway, require_no_loss, save, starting_model
from earmark.errors import EarmarkError, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the new class's name")
    parser.add_argument("paths", nargs="+", type=Path, metavar="AUDIO", help="about five files, or a folder")
    add_target(parser)


def run(arguments: Namespace) -> int:
    from earmark import audio
    from earmark.learning.files import teach
    from earmark.sensor.recording import SUFFIX

    suffixes = audio.AUDIO_SUFFIXES | {SUFFIX}
    if Path(arguments.label).suffix.lower() in suffixes:
        raise EarmarkError(printable(f"{arguments.label}: the class's name must come before the files"))
    paths = audio.find_files(arguments.paths, suffixes)
    taught = partial(teach, arguments.label, paths)
    if on_gateway(arguments):
        from earmark.cli import home

        return home.teach(arguments, lambda model: taught(model=model))
    check_out(arguments.out, [*paths, arguments.model])
    start = starting_model(arguments)
    require_no_loss(arguments.out, [*start.labels, arguments.label])
    save(taught(model=start), arguments.out)
    return 0
