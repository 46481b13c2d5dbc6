import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    "parts.bench",
    "parts.postgresql",
    "parts.bluez",
    "parts.camera",
    "parts.house",
    "parts.mosquitto",
    "parts.toolchain",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("EARMARK_SHARED", Path(__file__).parents[2] / "shared"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings and reference tools, which is not part of the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"needs the recordings in {SHARED / 'data'}")
    return SHARED
