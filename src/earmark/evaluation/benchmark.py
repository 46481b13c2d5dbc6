"""The recordings that a system is scored on."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from earmark.data.labels import overrun, spelt_as
from earmark.data.layouts import Corpus, Recording, dcase, read_corpus
from earmark.errors import EarmarkError
from earmark.evaluation.scoring import Predictions, Report, score
from earmark.events import Event
from earmark.workers import on_each

Result = TypeVar("Result")
Skip = Callable[[str], None]  # is told of each file that is left out


@dataclass(frozen=True)
class Benchmark:
    truth: dict[str, list[Event]]
    files: dict[str, Path]
    quiet: list[Path]  # hold no event, and serve only to count false ones

    @classmethod
    def read(cls, path: Path, *, skip: Skip | None = None, audio: bool = True) -> "Benchmark":
        """A folder with strong labels, or one table of them. Without `skip`, a faulty file is an error."""
        corpus = _read_table(path) if path.is_file() else read_corpus(path)
        strong = [r for r in (*corpus.recordings, *corpus.missing) if r.events is not None]
        problems = [problem for problem in corpus.problems if problem.skipped or problem.kind == "unlabelled"]
        if corpus.layout == "desed" and path.is_dir():
            table = _validation_table(path, strong)
            strong = [recording for recording in strong if recording.table == table]
            ours = {table, *(recording.path for recording in strong)}
            problems = [problem for problem in problems if problem.path in ours]
        missing = {recording.path for recording in corpus.missing}
        if not audio:
            problems = [problem for problem in problems if problem.path not in missing]
        elif strong and all(recording.path in missing for recording in strong):
            raise EarmarkError(f"{path}: none of its audio is there, such as {strong[0].path}")
        else:
            strong = [recording for recording in strong if recording.path not in missing]
        leave_out(list(map(str, problems)), skip)
        if not any(recording.events for recording in strong):
            raise EarmarkError(f"{path}: lists no event with an onset and an offset")
        return cls.of(strong)

    @classmethod
    def of(cls, recordings: Iterable[Recording]) -> "Benchmark":
        benchmark = cls({}, {}, [])
        for recording in recordings:
            if recording.name.startswith("quiet/") and not (recording.events or recording.table):
                benchmark.quiet.append(recording.path)
            else:
                benchmark.truth[recording.name] = list(recording.events or ())
                benchmark.files[recording.name] = recording.path
        return benchmark

    @property
    def everything(self) -> dict[str, Path]:
        """`files` and `quiet` by name, as predictions have them."""
        return self.files | {path.absolute().as_posix(): path for path in self.quiet}

    @property
    def labels(self) -> list[str]:
        return sorted({event.label for events in self.truth.values() for event in events})

    def renamed(self, names: Mapping[str, str]) -> "Benchmark":
        """A label that `names` leaves out stays as it is."""
        ours = spelt_as(self.labels, names)
        if unknown := [label for label in ours.values() if label not in self.labels]:
            raise EarmarkError(f"no event is labelled {unknown[0]!r} ({', '.join(self.labels)})")
        new = {ours[label]: name for label, name in names.items()}
        truth = {
            n: [replace(e, label=new.get(e.label, e.label)) for e in own] for n, own in self.truth.items()
        }
        return replace(self, truth=truth)

    def truth_for(self, labels: Sequence[str]) -> dict[str, list[Event]]:
        """With each label spelt as the system spells it, where only case, spaces or punctuation differ."""
        names = spelt_as(labels, self.labels)
        if labels and set(labels).isdisjoint(names.values()):
            raise EarmarkError(f"the labels name none of the model's classes ({', '.join(labels)})")
        return self.renamed(names).truth

    def truth_of(self, predictions: Predictions) -> dict[str, list[Event]]:
        """For the files that the system heard."""
        truth = {n: e for n, e in self.truth_for(predictions.labels).items() if n in predictions.durations}
        for name, events in truth.items():
            if cause := overrun(events, predictions.durations[name]):
                raise EarmarkError(f"{self.files[name]}: {cause}")
        if not any(truth.values()):
            raise EarmarkError("no file with an event is left to score")
        return truth

    def judge(self, predictions: Predictions) -> Report:
        found, tracks, durations, traffic = predictions
        quiet = [name for name in self.everything if name in found and name not in self.files]
        report = score(self.truth_of(predictions), found, tracks, durations, quiet=quiet)
        return replace(report, traffic=traffic)


def by_name(
    job: Callable[[Path], Result], files: Mapping[str, Path], skip: Skip | None = None
) -> dict[str, Result]:
    """Each file's result, from all cores."""
    outcomes = on_each(job, list(files.values()), "reading")
    leave_out([str(outcome) for outcome in outcomes.values() if isinstance(outcome, EarmarkError)], skip)
    return {n: result for n, path in files.items() if not isinstance(result := outcomes[path], EarmarkError)}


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
    return dcase.read_lists(
        [table], next((p.parent for p in table.parents if p.name == "metadata"), table.parent)
    )


def _validation_table(folder: Path, strong: Collection[Recording]) -> Path:
    """DESED's recorded validation part, and not its synthetic one."""
    tables = sorted({recording.table for recording in strong if recording.table})
    chosen = [table for table in tables if table.stem.lower() == "validation"] or tables
    if len(chosen) != 1:
        names = ", ".join(map(str, chosen)) or "it has none"
        raise EarmarkError(f"{folder}: name one table of strong labels in its place ({names})")
    return chosen[0]
