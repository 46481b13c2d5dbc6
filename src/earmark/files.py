"""Writing files so that a crash, Ctrl-C or a full disk leaves the old file or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from earmark.errors import blame


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A private file is readable by its owner alone, from its first byte."""
    opener = partial(os.open, mode=0o600 if private else 0o666)
    with blame(path):
        with suppress(FileExistsError):  # `open` names the cause better: not a directory
            path.parent.mkdir(parents=True)
        draft = path.parent / f".earmark-{os.urandom(6).hex()}.part"
        try:
            with open(draft, "xb", opener=opener) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
