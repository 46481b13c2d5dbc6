"""One job for each file, on all cores. A file that fails is reported, and the rest are still done."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, TypeVar

from earmark.cli.common import complain
from earmark.errors import EarmarkError

Result = TypeVar("Result")

_job: Callable[[Path], Any]  # each worker is handed it once, as it holds a whole model


class Batch(Generic[Result]):
    def __init__(self, job: Callable[[Path], Result], paths: Sequence[Path]) -> None:
        self._job, self._paths = job, paths
        self.failed = False

    def __iter__(self) -> Iterator[tuple[Path, Result]]:
        """In the order of the paths."""
        workers = min(_cores(), len(self._paths))
        with ExitStack() as stack:
            if workers > 1:
                from multiprocessing import Pool

                pool = stack.enter_context(Pool(workers, _start_worker, (self._job,)))
                outcomes = pool.imap(_work, self._paths, min(8, 1 + len(self._paths) // (16 * workers)))
            else:
                outcomes = (_attempt(self._job, path) for path in self._paths)  # type: ignore[assignment]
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


def _start_worker(job: Callable[[Path], Any]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and then ends its workers
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that they remove their unfinished files


def _work(path: Path) -> Any:
    return _attempt(_job, path)


def _attempt(job: Callable[[Path], Result], path: Path) -> Result | EarmarkError:
    try:
        return job(path)
    except EarmarkError as error:
        return error
