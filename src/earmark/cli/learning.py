"""What `teach`, `adapt` and `merge` share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError, printable
from earmark.files import require_apart, require_writable

if TYPE_CHECKING:
    from earmark.bundle import Model


def add_target(parser: ArgumentParser) -> None:
    files = parser.add_argument_group("to make a model file")
    files.add_argument("--out", type=Path, metavar="MODEL", help="the file to write")
    files.add_argument("--model", help="to start from: a shipped model's name, or a file (default: home20)")
    gateway = parser.add_argument_group("without --out, to change the model of a gateway, running or not")
    gateway.add_argument("--data", type=Path, metavar="DIR", help="default: earmark in your user data folder")
    gateway.add_argument("--room", help="for that room alone")
    parser.add_argument("--force", action="store_true", help="take the new model even if it fails the checks")


def on_gateway(arguments: Namespace) -> bool:
    if arguments.out and (arguments.data or arguments.room):
        raise EarmarkError(
            "--out makes a file, while --data and --room change a gateway; give one or the other"
        )
    if arguments.model and not arguments.out:
        raise EarmarkError("--model needs --out; a gateway starts from the model that it has in service")
    return not arguments.out


def starting_model(arguments: Namespace) -> "Model":
    from earmark.bundle import DEFAULT, load_model

    return load_model(arguments.model or DEFAULT)


def is_occupied(out: Path) -> bool:
    """An empty file holds nothing to lose."""
    return out.exists() and out.stat().st_size > 0


def check_out(
    out: Path, inputs: Iterable[Path | str | None], *, read: Callable[[Path], object] | None = None
) -> None:
    """An old model may give way to a new one, but no input and no other kind of file."""
    from earmark.bundle import load_model

    if out.is_dir():
        raise EarmarkError(f"{out}: is a folder; --out names the model's file")
    require_apart(out, inputs)
    if is_occupied(out):
        try:
            (read or load_model)(out)
        except EarmarkError:
            raise EarmarkError(
                f"{out}: exists and is no model of this kind; give --out another name"
            ) from None
    require_writable(out)


def require_no_loss(out: Path, labels: Iterable[str]) -> None:
    """After `check_out`. A class that was taught may be in that file alone."""
    from earmark.bundle import load_model
    from earmark.data.labels import letters

    kept = set(map(letters, labels))
    old = load_model(out).labels if is_occupied(out) else ()
    if lost := [label for label in old if letters(label) not in kept]:
        raise EarmarkError(f"{out}: would lose {', '.join(lost)}; start from it, and give --out another name")


def save(model: "Model", out: Path) -> None:
    replace(model, manifest=replace(model.manifest, name=printable(out.stem))).save(out)
    print(printable(f"{out}: {len(model.labels)} classes ({', '.join(model.labels)})"))
