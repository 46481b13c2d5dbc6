"""Writing files so that a crash, Ctrl-C or a full disk leaves the old file or the new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from earmark.errors import blame


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    with blame(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.parent / f".earmark-{os.urandom(6).hex()}.part"
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
