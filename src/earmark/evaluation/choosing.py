"""Which recordings of a corpus are scored, and what becomes of the faulty ones."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from earmark.data.labels import letters
from earmark.data.layouts import Corpus, Recording, dcase, read_corpus
from earmark.data.plan import BACKGROUNDS, DISTRACTORS
from earmark.errors import EarmarkError

Skip = Callable[[str], None]  # is told of each file that is left out


def choose(path: Path, *, skip: Skip | None, audio: bool, clips: bool, fold: int | None) -> list[Recording]:
    """Those with strong labels or, if there are none and `clips` allows it, those with tags."""
    corpus = _read_table(path) if path.is_file() else read_corpus(path)
    listed = [*corpus.recordings, *corpus.missing]
    chosen = [recording for recording in listed if recording.events is not None]
    problems = [problem for problem in corpus.problems if problem.skipped or problem.kind == "unlabelled"]
    if folds := sorted({recording.fold for recording in listed if recording.fold is not None}):
        fold = folds[-1] if fold is None else fold  # all together would hold what a model was trained on
        others = {recording.path for recording in listed if recording.fold != fold}
        listed = [recording for recording in listed if recording.path not in others]
        problems = [problem for problem in problems if problem.path not in others]
    if fold is not None and fold not in folds:
        raise EarmarkError(f"{path}: has no fold {fold} (its folds: {', '.join(map(str, folds)) or 'none'})")
    if corpus.layout == "desed" and path.is_dir():
        table = _validation_table(path, chosen)
        chosen = [recording for recording in chosen if recording.table == table]
        ours = {table, *(recording.path for recording in chosen)}
        problems = [problem for problem in problems if problem.path in ours]
    elif clips and not chosen:
        chosen = _test_clips(listed)
    missing = {recording.path for recording in corpus.missing}
    if not audio:
        problems = [problem for problem in problems if problem.path not in missing]
    elif chosen and all(recording.path in missing for recording in chosen):
        raise EarmarkError(f"{path}: none of its audio is there, such as {chosen[0].path}")
    else:
        chosen = [recording for recording in chosen if recording.path not in missing]
    leave_out(list(map(str, problems)), skip)
    if not any(recording.tags for recording in chosen):
        raise EarmarkError(f"{path}: lists no event{' with an onset and an offset' * (not clips)}")
    return chosen


def leave_out(faults: Sequence[str], skip: Skip | None) -> None:
    if skip:
        for fault in faults:
            skip(fault)
    elif faults:
        more = f"and {len(faults) - 1} more; " * (len(faults) > 1)
        raise EarmarkError(f"{faults[0]} ({more}`earmark evaluate --skip-faulty` leaves such files out)")


def _read_table(table: Path) -> Corpus:
    """Its audio is below it, or beside the `metadata/` that it lies in."""
    table = table.absolute()
    if table.stem.lower() == "labels":
        return read_corpus(table.parent)
    root = next((folder.parent for folder in table.parents if folder.name == "metadata"), table.parent)
    return dcase.read_lists([table], root)


def _validation_table(folder: Path, strong: Collection[Recording]) -> Path:
    """DESED's recorded validation part, and not its synthetic one."""
    tables = sorted({recording.table for recording in strong if recording.table})
    chosen = [table for table in tables if table.stem.lower() == "validation"] or tables
    if len(chosen) != 1:
        names = ", ".join(map(str, chosen)) or "it has none"
        raise EarmarkError(f"{folder}: name one table of strong labels in its place ({names})")
    return chosen[0]


def _test_clips(listed: Sequence[Recording]) -> list[Recording]:
    """Never the training part, if there is another. As in training, `other` and its like are no class."""
    tagged = [recording for recording in listed if recording.tags is not None]
    part = next((part for part in ("eval", "validation") if any(r.part == part for r in tagged)), "train")
    return [
        replace(r, tags=tuple(tag for tag in r.tags or () if letters(tag) not in BACKGROUNDS | DISTRACTORS))
        for r in tagged
        if r.part == part
    ]
