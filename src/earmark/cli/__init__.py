"""The command line: parse, call, print. Commands import their work when they run, so that help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from earmark import __version__
from earmark.cli import (
    adapt,
    data,
    demo,
    detect,
    emulate,
    encode,
    energy,
    evaluate,
    events,
    export,
    listen,
    merge,
    relay,
    scenes,
    sensors,
    serve,
    teach,
    train,
    versions,
)
from earmark.cli.common import complain
from earmark.errors import EarmarkError

COMMANDS = (
    demo,
    detect,
    encode,
    serve,
    sensors,
    listen,
    relay,
    events,
    teach,
    adapt,
    merge,
    versions,
    energy,
    export,
    emulate,
    train,
    evaluate,
    scenes,
    data,
)


def main(argv: Sequence[str] | None = None) -> int:
    # NumPy's matrices here are small, and its threads would only fight the worker processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # what Windows uses for a pipe cannot spell every name
    parser = argparse.ArgumentParser(
        prog="earmark", description="Sound events from one Bluetooth packet per 2.5 s."
    )
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except EarmarkError as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # as in `earmark detect ... | head`
            complain(f"{error.filename or 'output'}: {error.strerror or error}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python's last flush fails again
        return 1
    return status
