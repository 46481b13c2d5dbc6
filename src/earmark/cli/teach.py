"""Add a sound to a model, from a few examples."""

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from earmark.cli.learning import add_target, check_out, on_gateway, save, starting_model


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("label", metavar="LABEL", help="the new class's name")
    parser.add_argument("paths", nargs="+", type=Path, metavar="AUDIO", help="about five files, or a folder")
    add_target(parser)


def run(arguments: Namespace) -> int:
    from earmark import audio
    from earmark.learning.files import teach
    from earmark.sensor.recording import SUFFIX

    paths = audio.find_files(arguments.paths, audio.AUDIO_SUFFIXES | {SUFFIX})
    taught = partial(teach, arguments.label, paths)
    if on_gateway(arguments):
        from earmark.cli import home

        return home.teach(arguments, lambda model: taught(model=model))
    check_out(arguments.out, [*paths, arguments.model])
    save(taught(model=starting_model(arguments)), arguments.out)
    return 0
