"""The options and the checks of output files that `teach`, `adapt` and `merge` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from earmark.cli.common import add_data, add_path
from earmark.common.errors import EarmarkError, printable
from earmark.common.files import is_occupied, require_apart, require_writable
from earmark.model import DEFAULT

if TYPE_CHECKING:
    from earmark.model.event_model import Model

Old = TypeVar("Old")


def add_target(parser: ArgumentParser) -> None:
    files = parser.add_argument_group("to make a model file")
    add_path(files, "--out", "MODEL", "the file to write")
    files.add_argument("--model", help=f"the shipped model or the file to start from (default: {DEFAULT})")
    gateway = parser.add_argument_group("without --out, to change the model of a gateway, running or not")
    add_data(gateway)
    gateway.add_argument("--room", help="change only the model of this room")


def on_gateway(arguments: Namespace) -> bool:
    """Says whether the command changes a gateway, and refuses options that mix that with making a file."""
    if arguments.out and (arguments.data or arguments.room):
        raise EarmarkError(
            "--out makes a file, while --data and --room change a gateway; give one or the other"
        )
    if arguments.model and not arguments.out:
        raise EarmarkError("--model needs --out; a gateway starts from the model that it has in service")
    return not arguments.out


def starting_model(arguments: Namespace) -> "Model":
    from earmark.model.event_model import load_model

    return load_model(arguments.model or DEFAULT)


def check_out(out: Path, inputs: Iterable[Path | str | None], read: Callable[[Path], Old]) -> Old | None:
    """Refuses an output that is an input or another kind of file. Returns the model that it holds, if any."""
    if out.is_dir():
        raise EarmarkError(f"{out}: is a folder; --out names the model's file")
    require_apart(out, inputs)
    try:
        old = read(out) if is_occupied(out) else None
    except EarmarkError:
        raise EarmarkError(f"{out}: exists and is no model of this kind; give --out another name") from None
    require_writable(out)
    return old


def check_no_loss(out: Path, inputs: Iterable[Path | str | None], labels: Iterable[str]) -> None:
    """Runs `check_out`, and refuses to replace a model that has a class which `labels` lacks."""
    from earmark.common.text import normalise_label
    from earmark.model.event_model import load_model

    old, kept = check_out(out, inputs, load_model), set(map(normalise_label, labels))
    if old and (lost := [label for label in old.labels if normalise_label(label) not in kept]):
        raise EarmarkError(f"{out}: would lose {', '.join(lost)}; start from it, and give --out another name")


def save(model: "Model", out: Path) -> None:
    replace(model, manifest=replace(model.manifest, name=printable(out.stem))).save(out)
    print(printable(f"{out}: {len(model.labels)} classes ({', '.join(model.labels)})"))
