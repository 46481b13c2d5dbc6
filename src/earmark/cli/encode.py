"""Write the packets that a sensor would send, as .emk recordings."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.cli.batch import Batch
from earmark.cli.common import add_every_window, add_model, complain

if TYPE_CHECKING:
    from earmark.offline import Traffic


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="AUDIO")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets STEM.emk for each file")
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    add_every_window(parser)


def run(arguments: Namespace) -> int:
    from earmark import Traffic, audio, encode, load_model

    paths = list(dict.fromkeys(audio.find_files(arguments.paths)))
    distinct = without_clashes(paths)
    job = partial(encode, model=load_model(arguments.model), every_window=arguments.every_window)
    batch, total = Batch(partial(_encode_into, arguments.out, job), distinct), Traffic()
    for _, traffic in batch:
        total.add(traffic)
    print(json.dumps(asdict(total)) if arguments.json else describe(total))
    return int(batch.failed or len(distinct) < len(paths))


def without_clashes(paths: Iterable[Path]) -> list[Path]:
    """Of files whose recordings would have one name, the first. The others are reported."""
    first: dict[str, Path] = {}
    for path in paths:
        if (other := first.setdefault(path.stem.casefold(), path)) is not path:
            complain(f"{path}: its recording would replace that of {other}; give it another --out")
    return list(first.values())


def describe(traffic: "Traffic") -> str:
    return (
        f"{traffic.seconds:.1f} s of sound in {traffic.packets} packets: "
        f"{traffic.bytes} bytes on the air, at most {traffic.max_packet_bytes} in one"
    )


def _encode_into(folder: Path, encode: Callable[[Path, Path], "Traffic"], path: Path) -> "Traffic":
    return encode(path, folder / f"{path.stem}.emk")
