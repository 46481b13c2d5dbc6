"""Adapt a model to a home, from the unlabelled packets of a gateway or of recordings."""

import sys
from argparse import ArgumentParser, Namespace
from functools import partial

from earmark.cli.common import add_flag, add_path, needing_torch
from earmark.cli.learning_options import add_target, check_no_loss, on_gateway, save, starting_model
from earmark.common.errors import EarmarkError, printable
from earmark.common.progress import counted, show

INCREMENT = 384


def configure(parser: ArgumentParser) -> None:
    add_path(parser, "paths", "PATH", ".emk recordings, audio files or folders", nargs="*")
    parser.add_argument(
        "--method",
        choices=("default", "published"),
        default="default",
        help="published is the SEDAC paper's method, which needs torch",
    )
    add_path(parser, "--labels", "TABLE", "a table that lists every true event in some of the files")
    parser.add_argument(
        "--increment",
        type=int,
        default=INCREMENT,
        metavar="PACKETS",
        help=f"how many packets of the files to learn from at a time (default: {INCREMENT})",
    )
    add_target(parser)
    add_flag(parser, "--force", "use the new model even if it fails the checks")


def run(arguments: Namespace) -> None:
    from earmark.adaptation import acceptance, feedback, feedback_tables, from_files, increment
    from earmark.adaptation.embedded_windows import LARGEST_INCREMENT

    learn: increment.Method = increment.adapt
    if arguments.method == "published":
        with needing_torch("--method published"):
            from earmark.training.baselines.continual_learning import adapt_as_published
        learn = adapt_as_published
    if on_gateway(arguments):
        if arguments.paths or arguments.labels:
            raise EarmarkError("to adapt on files, name the new model with --out")
        from earmark.cli import gateway_learning

        gateway_learning.adapt(arguments, learn)
        return

    from earmark import audio
    from earmark.sensor.recording import SUFFIX

    if not arguments.paths:
        raise EarmarkError("--out needs files to adapt on; `earmark versions save` gives a gateway's model")
    if not increment.FEWEST_PACKETS <= arguments.increment <= LARGEST_INCREMENT:
        raise EarmarkError(
            f"--increment must be from {increment.FEWEST_PACKETS} to {LARGEST_INCREMENT} packets"
        )
    paths = audio.find_files(arguments.paths, audio.AUDIO_SUFFIXES | {SUFFIX})
    model = first = starting_model(arguments)
    check_no_loss(arguments.out, [*paths, arguments.model, arguments.labels], model.labels)
    streams = {path: [*from_files.sounds_in(path, model)] for path in counted(paths, "reading")}
    table = arguments.labels
    corrections = feedback_tables.read_corrections(table, streams, model) if table else []
    if (count := sum(map(len, streams.values()))) < increment.FEWEST_PACKETS and not corrections:
        raise EarmarkError(
            f"{paths[0]}: {count} packets in all are too few; adapting needs {increment.FEWEST_PACKETS}"
        )
    if arguments.method == "published":
        learn = partial(adapt_as_published, corrections=corrections)
    parts = [*from_files.increments(streams.values(), arguments.increment)]
    for number, part in enumerate(parts, 1):
        show(title := f"increment {number} of {len(parts)}")
        candidate, outcome = learn(model, part), "too few sounds to learn from"
        if candidate is not model:
            check_result = acceptance.check(model, candidate, part)
            model = candidate if check_result.passed or arguments.force else model
            outcome = f"{'taken' if model is candidate else 'refused'}: {check_result}"
        show("")
        print(printable(f"{title}, {outcome}"), file=sys.stderr)
    if corrections:
        model, report = feedback.corrected(model, corrections)
        print(printable(" ".join(report.lines())), file=sys.stderr)
    if model is first:
        raise EarmarkError(f"{arguments.out}: not written, as nothing was learned that passed the checks")
    save(model, arguments.out)
