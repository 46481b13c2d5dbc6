"""Score a model on labelled recordings."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.common import add_every_window, add_model
from earmark.cli.encode import describe
from earmark.errors import printable

if TYPE_CHECKING:
    from earmark.evaluation import Report

FOLDER_HELP = "holds labels.tsv, audio/ and, to count false events, quiet/"
HEADINGS = {
    "segment_f1": "segment F1",
    "hit_f1": "hit F1",
    "event_f1": "event F1",
    "psds1": "PSDS1",
    "psds2": "PSDS2",
    "false_per_hour": "false/hour",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help=FOLDER_HELP)
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    add_every_window(parser)


def run(arguments: Namespace) -> int:
    from earmark import load_model
    from earmark.evaluation import Benchmark, evaluate

    benchmark = Benchmark.read(arguments.folder)
    report = evaluate(load_model(arguments.model), benchmark, every_window=arguments.every_window)
    print(json.dumps(asdict(report)) if arguments.json else tabulate(report))
    return 0


def tabulate(report: "Report") -> str:
    columns = {key: heading for key, heading in HEADINGS.items() if key in report.overall}
    rows = [("class", list(columns.values()))]
    for label, scores in [*report.classes.items(), ("overall", report.overall)]:
        cells = [f"{scores[key]:.{1 if 'false' in key else 3}f}" if key in scores else "-" for key in columns]
        rows.append((printable(label), cells))
    width = max(len(label) for label, _ in rows)
    lines = [f"{label:<{width}}" + "".join(f"{cell:>12}" for cell in cells) for label, cells in rows]
    lines += ["", describe(report.traffic)] if report.traffic else []
    if "false_seconds" in report.overall:
        lines.append(f"false events in quiet/ last {report.overall['false_seconds']:.1f} s in all")
    return "\n".join(lines)
