"""Find the events in audio files, videos, folders or .emk recordings."""

import io
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from pathlib import Path

from earmark.cli.batch import FileBatch
from earmark.cli.common import add_every_window, add_model, complain
from earmark.common.errors import EarmarkError
from earmark.inference.event_formats import FILE_FORMATS, EventWriter

LABEL_SUFFIXES = {"audacity": ".txt", "raven": ".Table.1.selections.txt"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, or folders to search")
    add_model(parser)
    parser.add_argument(
        "--format", choices=FILE_FORMATS, default="table", help="how to print the events (default: table)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write each file's Audacity or Raven labels into this folder"
    )
    parser.add_argument("--plot", type=Path, metavar="PNG", help="draw one file's sound, packets and events")
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="CLASS",
        help='detect only this class, which may be AudioSet\'s, as in "Gunshot, gunfire"; can be repeated',
    )
    add_threshold(parser)
    add_every_window(parser)


def add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        type=_threshold,
        metavar="CLASS=SCORE",
        help="replace a class's threshold, as in dog=0.9; can be repeated",
    )


def _threshold(text: str) -> tuple[str, float]:
    try:
        label, score = text.rsplit("=", 1)
        return label, float(score)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not CLASS=SCORE, as in dog=0.9") from None


def run(arguments: Namespace) -> int:
    from earmark import Detector, api, load_model
    from earmark.common.files import replacing, require_apart
    from earmark.inference.reading import sound_files
    from earmark.model.classes import find_label, narrowed
    from earmark.sensor.from_files import is_recording
    from earmark.sensor.recording import Recording

    paths = sound_files(arguments.paths)
    if len(paths) > 1 and arguments.plot:
        raise EarmarkError(f"--plot is for one file, and there are {len(paths)}")
    if len(paths) > 1 and arguments.format == "audacity" and not arguments.out:
        raise EarmarkError(f"a label track is for one file, and there are {len(paths)}; add --out DIR")
    label_files = _label_files(arguments, paths) if arguments.out else {}
    if arguments.plot:
        from earmark.evaluation import plots

        plots.check_name(arguments.plot)
        require_apart(arguments.plot, [*paths, arguments.model])
    model = load_model(arguments.model)
    thresholds = {find_label(model, name): score for name, score in arguments.threshold}
    if arguments.label:
        own, (model, thresholds) = model.labels, narrowed(model, arguments.label, thresholds)
        if unvalidated := [label for label in model.labels if label not in own]:
            complain(
                f"AudioSet's classes are not validated, so check what is found: {'; '.join(unvalidated)}"
            )
    Detector(model, thresholds=thresholds)  # a fault in these is reported once, not for each file
    job = partial(api.detect, model=model, thresholds=thresholds, every_window=arguments.every_window)
    writer_to = partial(EventWriter, form=arguments.format, top_hz=model.manifest.sensor.rate // 2)
    batch, printer = FileBatch(job, paths), None if arguments.out else writer_to(sys.stdout)
    for path, events in batch:
        name = Recording(path).source if is_recording(path) else str(path)
        if printer:
            printer.write(name, events)
        else:
            writer_to(text := io.StringIO()).write(name, events)
            with replacing(label_files[path]) as file:
                file.write(text.getvalue().encode())
        if arguments.plot:
            plots.draw(path, events, model, arguments.plot, every_window=arguments.every_window)
    return int(batch.failed)


def _label_files(arguments: Namespace, paths: list[Path]) -> dict[Path, Path]:
    """Name each file's labels below `--out`, with the subfolders that the file has."""
    if arguments.format not in LABEL_SUFFIXES:
        raise EarmarkError("--out is for --format audacity or raven; redirect other formats to a file with >")
    sources: dict[Path, Path] = {}
    for path in paths:
        folder = next((given for given in arguments.paths if given in path.parents), path.parent)
        out = arguments.out / path.parent.relative_to(folder) / (path.stem + LABEL_SUFFIXES[arguments.format])
        if out.exists():
            raise EarmarkError(
                f"{out}: exists, and may hold corrected labels; delete it, or use another --out"
            )
        if sources.setdefault(out, path) != path:
            raise EarmarkError(f"{out}: would hold the labels of both {sources[out]} and {path}")
    return {path: out for out, path in sources.items()}
