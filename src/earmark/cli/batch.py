"""One job for each file, on all cores. A file that fails is reported, and the rest are still done."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from earmark.cli.common import complain
from earmark.errors import EarmarkError

Result = TypeVar("Result")


class Batch(Generic[Result]):
    def __init__(self, job: Callable[[Path], Result], paths: Sequence[Path]) -> None:
        self._job, self._paths = job, paths
        self.failed = False

    def __iter__(self) -> Iterator[tuple[Path, Result]]:
        """In the order of the paths."""
        workers, attempt = min(_cores(), len(self._paths)), partial(_attempt, self._job)
        outcomes: Iterator[Result | EarmarkError] = map(attempt, self._paths)
        if workers > 1:
            from earmark.cli.workers import spread  # slow to import

            outcomes = spread(attempt, self._paths, workers)
        for done, (path, outcome) in enumerate(zip(self._paths, outcomes, strict=True), start=1):
            _show_progress("")
            if isinstance(outcome, EarmarkError):
                complain(outcome)
                self.failed = True
            else:
                yield path, outcome
            _show_progress(f"{done} of {len(self._paths)} files" if done < len(self._paths) else "")


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _attempt(job: Callable[[Path], Result], path: Path) -> Result | EarmarkError:
    try:
        return job(path)
    except EarmarkError as error:
        return error
