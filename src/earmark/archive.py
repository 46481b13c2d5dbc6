"""The file that holds any kind of model: a versioned zip of bounded size, with no code or pickle in it."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from safetensors import SafetensorError

from earmark.files import replacing
from earmark.settings import require, wrong_format

FORMAT = 1
MAX_UNPACKED_BYTES = 256 * 2**20
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, RuntimeError, SafetensorError)
USES = {"events": "earmark detect", "scenes": "earmark scenes"}  # by kind


def write_archive(path: Path, kind: str, manifest: Mapping[str, Any], members: Mapping[str, bytes]) -> None:
    header = json.dumps({"format": FORMAT, "kind": kind, **manifest}, indent=1).encode()
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, content in {"manifest.json": header, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so repeatable


@contextmanager
def open_archive(file: BinaryIO, kind: str) -> Iterator[tuple[dict[str, Any], Callable[..., bytes]]]:
    """The manifest's fields, and `read(name, default=None)`. Damage found in the block is a ValueError."""
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size <= MAX_UNPACKED_BYTES, f"unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")

            def read(name: str, default: bytes | None = None) -> bytes:
                if default is not None and name not in archive.namelist():
                    return default
                member = archive.getinfo(name)
                require(member.compress_type <= zipfile.ZIP_DEFLATED, "compressed in an unknown way")
                with archive.open(member) as stream:
                    return stream.read(member.file_size)  # whatever the stream really holds

            fields = {**json.loads(read("manifest.json"))}
            version, found = fields.pop("format"), fields.pop("kind", "events")
            if version != FORMAT:
                raise wrong_format(version, "model")
            require(found == kind, f"a model of {found}, not of {kind}: it is for `{USES[found]}`")
            yield fields, read
    except DAMAGE as error:
        raise ValueError("not an earmark model, or damaged") from error
