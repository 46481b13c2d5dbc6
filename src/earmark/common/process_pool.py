"""A pool of worker processes in which a killed worker fails only its own file.

The standard library's pools cannot do this. `multiprocessing.Pool` hangs, and `ProcessPoolExecutor` failed 18
of 20 jobs when the third was killed, as a file that exhausts the memory would be.
"""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from multiprocessing import Pipe, Process, current_process, parent_process
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import NamedTuple, TypeVar

from earmark.common.errors import EarmarkError

Result = TypeVar("Result")


class _Raised(NamedTuple):
    """What a worker sends if its job raises. It is text, because not every exception can be pickled."""

    traceback: str


def spread(
    job: Callable[[Path], Result], paths: Sequence[Path], workers: int
) -> Iterator[Result | EarmarkError]:
    """Yield each path's result in order. If a worker dies, only the file that it was working on fails.

    An exception from `job` is a bug. It ends the whole run, as it would without workers.
    """
    if current_process().daemon:  # a worker process cannot start workers of its own
        yield from map(job, paths)
        return
    waiting = enumerate(paths)
    busy: dict[Connection, int] = {}
    done: dict[int, Result | EarmarkError | _Raised] = {}
    with ExitStack() as stack:

        def assign(pipe: Connection | None) -> None:
            for number, path in islice(waiting, 1):
                pipe = pipe or stack.enter_context(_worker(job))
                busy[pipe] = number
                with suppress(ConnectionError):  # a dead worker is noticed when its pipe is read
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
            if isinstance(outcome := done.pop(wanted), _Raised):
                raise RuntimeError(f"the worker for {paths[wanted]} failed:\n{outcome.traceback}")
            yield outcome


@contextmanager
def _worker(job: Callable[[Path], object]) -> Iterator[Connection]:
    ours, theirs = Pipe()
    process = Process(target=_serve, args=(job, theirs), daemon=True)
    with ours, ExitStack() as ending:
        with theirs, _ctrl_c_deferred():
            process.start()
            ending.callback(process.join)
            ending.callback(process.terminate)
        yield ours


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """A new process inherits this, so Ctrl-C cannot make it print a traceback before it is ready."""
    with ExitStack() as restoring:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            restoring.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _serve(job: Callable[[Path], object], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and then ends its workers
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that they remove their unfinished files
    parent = parent_process()
    assert parent
    with suppress(EOFError, ConnectionError):  # the parent was killed
        while parent.sentinel not in wait([pipe, parent.sentinel]):
            path = pipe.recv()
            try:
                pipe.send(job(path))
            except Exception:
                pipe.send(_Raised(traceback.format_exc()))
