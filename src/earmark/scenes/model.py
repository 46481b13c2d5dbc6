"""A scene model, in the project's model file."""

import os
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from earmark.archive import open_archive, write_archive
from earmark.errors import EarmarkError, blame
from earmark.scenes.budget import Budget, count
from earmark.scenes.frontend import FrontEnd
from earmark.scenes.layers import Layer, place
from earmark.settings import check_label, parse, require

SHIPPED = Path(__file__).parent / "models"
DEFAULT = "ambient10"
MEMBERS = {
    "onnx": "network.onnx",
    "tflite": "network.tflite",
    "trainable": "trainable.safetensors",
    "heard": "heard.marks",
}
MARK_BYTES = 8


@dataclass(frozen=True)
class SceneManifest:
    name: str
    labels: tuple[str, ...]  # in the order of the logits
    front_end: FrontEnd
    layers: tuple[Layer, ...]
    logit_scale: float  # of the .tflite's output
    logit_zero: int
    devices: tuple[str, ...]  # that it was trained on
    licences: tuple[str, ...]  # of its data and its ancestors
    recipe: str  # as JSON

    def __post_init__(self) -> None:
        for label in self.labels:
            check_label(label)
        require(self.layers[-1].channels == len(self.labels), "the last layer does not fit the labels")
        self.budget()  # refuses layers that do not fit the front end

    def budget(self) -> Budget:
        return count(place(self.layers, self.front_end.frames, self.front_end.bands))


@dataclass(frozen=True, eq=False)
class SceneModel:
    manifest: SceneManifest
    onnx: bytes = field(repr=False)  # INT8
    tflite: bytes = field(repr=False)  # the same numbers
    trainable: bytes = field(repr=False)  # safetensors of the network before it was quantised
    heard: bytes = field(repr=False)  # marks of what it and its ancestors were trained on

    @property
    def marks(self) -> set[bytes]:
        return {self.heard[at : at + MARK_BYTES] for at in range(0, len(self.heard), MARK_BYTES)}

    def save(self, path: str | os.PathLike[str]) -> None:
        members = {name: getattr(self, attribute) for attribute, name in MEMBERS.items()}
        write_archive(Path(path), "scenes", asdict(self.manifest), members)


ModelSource = SceneModel | str | os.PathLike[str]


def load_model(source: ModelSource = DEFAULT) -> SceneModel:
    """A shipped model by name, or a model file."""
    if isinstance(source, SceneModel):
        return source
    shipped = sorted(path.stem for path in SHIPPED.glob("*.model"))
    if source in shipped:
        return _load_shipped(source)
    if not Path(source).exists():
        raise EarmarkError(f"{source}: no such model file (shipped scene models: {', '.join(shipped)})")
    return _load(Path(source))


@cache
def _load_shipped(name: str) -> SceneModel:
    return _load(SHIPPED / f"{name}.model")


def _load(path: Path) -> SceneModel:
    with blame(path, ValueError), path.open("rb") as file, open_archive(file, "scenes") as (fields, read):
        return SceneModel(parse(SceneManifest, fields), **{key: read(name) for key, name in MEMBERS.items()})
