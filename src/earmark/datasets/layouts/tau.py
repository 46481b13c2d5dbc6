"""Reads TAU Urban Acoustic Scenes, whose lists in `evaluation_setup/` give each clip's scene and split."""

import re
import sys
from functools import cache
from pathlib import Path

from earmark.common.errors import EarmarkError
from earmark.common.text import normalise_label
from earmark.datasets.labels import usual_spellings
from earmark.datasets.layouts.recording import Corpus, CorpusFile, Part
from earmark.datasets.tables import Row, read_table

CLIP_NAME = re.compile(r"[^-]+-(?P<place>[^-]+-\d+)-.+-(?P<device>[^-]+)\.\w+")
SETUP = "evaluation_setup"


def read(folder: Path) -> Corpus | None:
    """Read the lists without looking for their audio. The challenge's evaluation set has no labels."""
    setup, meta = folder / SETUP, folder / "meta.csv"
    if not setup.is_dir():
        for nested in folder.glob(f"*/{SETUP}"):
            raise EarmarkError(f"{folder}: is not TAU's own folder, which is {nested.parent}")
        return None

    @cache
    def known() -> dict[str, tuple[str, str]]:
        rows = read_table(meta, ["filename", "identifier"], ["source_label"])
        return {row["filename"]: (row["identifier"], row["source_label"].lower()) for row in rows}

    def clip(row: Row, labelled: bool, part: Part) -> CorpusFile:
        name, tags = row.text("filename"), (sys.intern(row.text("scene_label")),) if labelled else None
        source = device = ""
        if match := CLIP_NAME.fullmatch(name.rpartition("/")[2]):  # this avoids reading the large meta.csv
            source, device = match.groups()
        elif labelled and meta.exists():
            if name not in known():
                raise row.error(f"{name} is not in {meta.name}, so its place and device are unknown")
            source, device = known()[name]
        return CorpusFile(
            folder / name, name, sys.intern(source or name), None, tags, part=part, device=device
        )

    def listed(name: str, part: Part) -> list[CorpusFile]:
        table, labelled = setup / f"fold1_{name}.csv", name != "test"
        clips: dict[str, CorpusFile] = {}
        for row in read_table(table, ["filename", *["scene_label"] * labelled]) if table.exists() else []:
            first = clips.setdefault(row["filename"], each := clip(row, labelled, part))
            if first is not each and normalise_label(first.label) != normalise_label(each.label):
                raise row.error(f"{each.name} is listed before, with another label")
        return list(clips.values())

    if not (clips := listed("train", "train") + (listed("evaluate", "eval") or listed("test", "eval"))):
        raise EarmarkError(
            f"{setup}: lists no clips in fold1_train.csv, fold1_evaluate.csv or fold1_test.csv"
        )
    changes = {
        label: usual for label, usual in usual_spellings(c.label for c in clips).items() if label != usual
    }
    return Corpus(folder, "tau", [each.relabelled(changes) for each in clips])
