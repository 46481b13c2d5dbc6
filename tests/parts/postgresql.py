"""A real PostgreSQL on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest
from parts.programs import eventually, free_port, program


class Postgresql:
    def __init__(self, folder):
        self.port, self._folder, self._numbers = free_port(), folder, count()
        self._bin = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
        self._bin = self._bin or Path(program("initdb")).parent
        self._as = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "nobody")
            self._as["user"] = "nobody"
        options = "--no-sync", "--auth=trust", "--username=earmark", "--encoding=UTF8", "--locale=C"
        subprocess.run([self._bin / "initdb", *options, folder / "data"], check=True, **self._as)

    def start(self):
        options = f"--port={self.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="
        options += ("--fsync=off",)  # the tests end processes, and cut no power
        self._process = subprocess.Popen([self._bin / "postgres", "-D", "data", *options], **self._as)
        eventually(self._answers)

    def stop(self):
        """With no checkpoint, as in a crash."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"test{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://earmark@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@pytest.fixture(scope="session")
def postgresql():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        server = Postgresql(Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """The setting of that name, for each kind in turn."""
    return request.getfixturevalue("postgresql").new_database() if request.param == "postgresql" else ""
