"""The real commands, on a full disk, a closed pipe and a signal."""

import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

from earmark.cli import main
from earmark.firmware.vendor import vendor_files

STALLED = """
import sys, time
from earmark import cli
from earmark.sensor.stream import Sensor

def stall(*_):
    print("writing", flush=True)
    time.sleep(600)

Sensor.push = stall
sys.exit(cli.main())
"""
DESTRUCTING = """
import signal, sys, time
from earmark import cli
from earmark.sensor.stream import Sensor

class Unlucky:
    def __del__(self):
        signal.raise_signal({})

def stall(*_):
    Unlucky()
    time.sleep(600)

Sensor.push = stall
sys.exit(cli.main())
"""


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("encode alarm.wav --out .", "alarm.emk"),
        ("export --out library --model home20-8k", "library"),
        ("evaluate . --save saved", "saved"),
        ("energy alarm.wav --plot day.svg", "day.svg"),
        ("merge home20 home20 --out old.model", "old.model"),
    ],
)
def test_a_full_disk_changes_nothing(cli, alarm_wav, tmp_path, monkeypatch, command, output):
    vendor_files()
    monkeypatch.chdir(tmp_path)
    alarm_wav.with_suffix(".txt").write_text("3\t5.5\talarm\n")
    if "saved" not in command:
        assert main(command.removesuffix(" --model home20-8k").split()) == 0  # an older output
    before = contents(tmp_path)
    done = cli(
        *command.split(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would leave those half written
    )
    assert (done.returncode, done.stderr) == (1, f"earmark: {output}: file too large\n")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(alarm_wav, tmp_path, stop):
    with subprocess.Popen(
        [sys.executable, "-c", STALLED, "encode", alarm_wav, "--out", tmp_path],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),  # which nohup or a shell's & may have changed
    ) as process:
        assert process.stdout.readline() == b"writing\n"
        assert len(contents(tmp_path)) == 2
        process.send_signal(stop)
        assert (process.communicate(timeout=120)[1], process.returncode) == (b"", 128 + stop)
    assert list(contents(tmp_path)) == [alarm_wav]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_destructor_is_not_lost(alarm_wav, tmp_path, stop):
    done = subprocess.run(
        [sys.executable, "-c", DESTRUCTING.format(stop.value), "encode", alarm_wav, "--out", tmp_path],
        capture_output=True,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
        timeout=120,
    )
    assert (done.stderr, done.returncode, list(contents(tmp_path))) == (b"", 128 + stop, [alarm_wav])


@pytest.mark.parametrize("arguments", [["--help"], ["detect", "alarm.wav"]])
def test_a_closed_pipe_gets_no_word(alarm_wav, tmp_path, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        command = [sys.executable, "-m", "earmark", *arguments]
        assert subprocess.run(command, cwd=tmp_path, stdout=closed, stderr=subprocess.PIPE).stderr == b""


@pytest.mark.parametrize("command", ["detect a.png --plot a.png", "energy a.png --plot a.png"])
def test_a_sound_with_a_wrong_extension_is_not_drawn_over(alarm_wav, tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    shutil.copy(alarm_wav, "a.png")
    assert main(command.split()) == 1
    assert "a.png: is an input too" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    script = "import sys; from earmark.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "tqdm", "sqlalchemy", "httpx", "torch", "matplotlib"}.isdisjoint(loaded)
