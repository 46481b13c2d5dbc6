"""Worker processes. When one is killed, the standard library's pools hang or give up every file."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from multiprocessing import Pipe, Process, current_process, parent_process
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeVar

from earmark.errors import EarmarkError, blame

Result = TypeVar("Result")


def each(job: Callable[[Path], Result], paths: Sequence[Path]) -> Iterator[Result | EarmarkError]:
    """Each path's result or error, in order, from all cores."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers, attempt = min(cores, len(paths)), partial(_attempt, job)
    alone = workers < 2 or current_process().daemon  # a worker may have none of its own
    return map(attempt, paths) if alone else spread(attempt, paths, workers)


def on_each(
    job: Callable[[Path], Result], paths: Sequence[Path], title: str
) -> dict[Path, Result | EarmarkError]:
    """As `each`, with a progress bar."""
    from tqdm import tqdm  # slow to import

    outcomes = tqdm(each(job, paths), title, len(paths), unit="file", disable=None, leave=False)
    return dict(zip(paths, outcomes, strict=True))


def _attempt(job: Callable[[Path], Result], path: Path) -> Result | EarmarkError:
    try:
        with blame(path):
            return job(path)
    except MemoryError:
        return EarmarkError(f"{path}: needs more memory than there is")
    except EarmarkError as error:
        return error


def spread(
    job: Callable[[Path], Result], paths: Sequence[Path], workers: int
) -> Iterator[Result | EarmarkError]:
    """Each path's result, in order. A worker that dies costs only the file that it had."""
    waiting = enumerate(paths)
    busy: dict[Connection, int] = {}
    done: dict[int, Result | EarmarkError] = {}
    with ExitStack() as stack:

        def assign(pipe: Connection | None) -> None:
            for number, path in islice(waiting, 1):
                pipe = pipe or stack.enter_context(_worker(job))
                busy[pipe] = number
                with suppress(ConnectionError):  # its death shows when it is read
                    pipe.send(path)

        for _ in range(workers):
            assign(None)
        for wanted in range(len(paths)):
            while wanted not in done:
                ready = wait(list(busy))
                for pipe in [pipe for pipe in busy if pipe in ready]:
                    number = busy.pop(pipe)
                    try:
                        done[number] = pipe.recv()
                    except (EOFError, OSError):
                        done[number] = EarmarkError(f"{paths[number]}: its process was killed, or crashed")
                        assign(None)
                    else:
                        assign(pipe)
            yield done.pop(wanted)


@contextmanager
def _worker(job: Callable[[Path], object]) -> Iterator[Connection]:
    ours, theirs = Pipe()
    process = Process(target=_serve, args=(job, theirs), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            yield ours
        finally:
            process.terminate()
            process.join()


def _serve(job: Callable[[Path], object], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and then ends its workers
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that they remove their unfinished files
    parent = parent_process()
    assert parent
    with suppress(EOFError, ConnectionError):  # the parent was killed
        while parent.sentinel not in wait([pipe, parent.sentinel]):
            pipe.send(job(pipe.recv()))
