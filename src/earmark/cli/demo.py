"""Show sound becoming packets and then events, on synthesised sounds or on your own file."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from earmark.cli.common import add_model
from earmark.cli.encode import describe
from earmark.formats import EventWriter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("audio", nargs="?", type=Path, metavar="AUDIO", help="your own file")
    parser.add_argument(
        "--out", type=Path, default=Path("earmark-demo"), metavar="DIR", help="default: earmark-demo"
    )
    add_model(parser)


def run(arguments: Namespace) -> int:
    from earmark import detect, encode, load_model, plot
    from earmark.data import demo

    model, path = load_model(arguments.model), arguments.audio
    if path is None:
        demo.write(path := arguments.out / "synthesised.wav")
        print("These sounds are synthesised in code, not recorded. For your own: earmark demo FILE")
        for onset, description, _ in demo.SCRIPT:
            print(f"{onset:9.2f} s  {description}")
    recording, picture = (arguments.out / f"{path.stem}{suffix}" for suffix in (".emk", ".png"))
    print(f"\nThe sensor sends {describe(encode(path, recording, model=model))}.")
    print("\nFrom those packets alone, the gateway finds:")
    events = detect(recording, model=model)
    EventWriter(sys.stdout, "table").write(str(recording), events)
    plot.draw(path, events, model, picture)
    print(f"\nThe picture is {picture}")
    return 0
