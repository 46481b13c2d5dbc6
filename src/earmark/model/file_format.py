"""The file that holds any kind of model: a versioned zip of bounded size, with no code or pickle in it."""

import io
import json
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from safetensors import SafetensorError

from earmark.common.errors import EarmarkError, error_context
from earmark.common.files import replacing
from earmark.common.parsing import EXPERIMENT, require, wrong_format

FORMAT = 2
FORMATS = (1, 2)  # the versions that can be read
MAX_UNPACKED_BYTES = 256 * 2**20
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, RuntimeError, SafetensorError)
USES = {"events": "earmark detect", "scenes": "earmark scenes"}  # by kind

AnyModel = TypeVar("AnyModel")
Member = Callable[[str], bytes]  # A member that the file lacks is empty.


class Saveable(ABC):
    """A model of any kind that can be written to a file."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    def save(self, path: str | os.PathLike[str], *, private: bool = False) -> None:
        with replacing(Path(path), private=private) as file:
            file.write(self.to_bytes())


@dataclass
class ModelFiles(Generic[AnyModel]):
    """Reads and writes one kind of model. `build` makes one from a file's manifest and members."""

    kind: str
    shipped: Path
    build: Callable[[dict[str, Any], Member], AnyModel]
    loaded: dict[object, AnyModel] = field(default_factory=dict)  # the shipped models, once read

    def shipped_names(self) -> list[str]:
        return sorted(path.stem for path in self.shipped.glob("*.model"))

    def path_of(self, source: str | os.PathLike[str]) -> Path:
        names = self.shipped_names()
        if not (path := self.shipped / f"{source}.model" if source in names else Path(source)).exists():
            raise EarmarkError(f"{source}: no such model file (shipped models: {', '.join(names)})")
        return path

    def load(self, source: str | os.PathLike[str]) -> AnyModel:
        """Loads a shipped model by its name, or a model file by its path."""
        if source in self.loaded:
            return self.loaded[source]
        path, ours = self.path_of(source), source in self.shipped_names()
        with error_context(path, ValueError), path.open("rb") as file:
            if path.suffix == EXPERIMENT and not zipfile.is_zipfile(file):
                raise ValueError("is an experiment, which only `evaluate` and `train` take")
            model = self.read(file, trusted=ours)
        return self.loaded.setdefault(source, model) if ours else model

    def read(self, file: BinaryIO, *, trusted: bool = False) -> AnyModel:
        """Raises ValueError unless the file holds a model of this kind. `trusted` skips the graph check."""
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                require(size <= MAX_UNPACKED_BYTES, f"unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB")
                fields = {**json.loads(_member(archive, "manifest.json", trusted))}
                if (version := fields.pop("format")) not in FORMATS:
                    raise wrong_format(version, "model")
                kind = fields.pop("kind")
                require(kind == self.kind, f"a model of {kind}, not of {self.kind}: it is for `{USES[kind]}`")
                return self.build(fields, lambda name: _member(archive, name, trusted))
        except DAMAGE as error:
            raise ValueError("not an earmark model, or damaged") from error

    def pack(
        self, manifest: Mapping[str, Any], members: Mapping[str, bytes], *, compressed: bool = True
    ) -> bytes:
        """Returns a file's bytes. Its members carry no date, so one model always gives the same bytes."""
        header = json.dumps({"format": FORMAT, "kind": self.kind, **manifest}, indent=1).encode()
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in {"manifest.json": header, **members}.items():
                archive.writestr(
                    zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
                )
        return file.getvalue()


def _member(archive: zipfile.ZipFile, name: str, trusted: bool) -> bytes:
    if name not in archive.namelist():
        return b""
    member = archive.getinfo(name)
    require(member.compress_type <= zipfile.ZIP_DEFLATED, "compressed in an unknown way")
    with archive.open(member) as stream:
        content = stream.read(member.file_size)  # no more than the declared size, which was checked
    if name.endswith(".onnx") and not trusted:
        from earmark.model.graph_check import require_plain  # slow to import

        require_plain(content)
    return content
