"""Runs a duty of the gateway on a thread of its own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_thread(
    name: str, duty: Callable[[threading.Event], None], *, stop_seconds: float | None = None
) -> Iterator[None]:
    """Run `duty` during a `with` block. It must return once the event that it is given is set.

    The end of the block waits for that, but for no longer than `stop_seconds` if that is given.
    """
    stopping = threading.Event()
    thread = threading.Thread(target=duty, args=[stopping], name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(stop_seconds)
