import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from earmark.cli import main

COMMAND = [sys.executable, "-m", "earmark", "demo"]


@pytest.fixture
def apart(tmp_path):
    """A home, a temporary folder and a working folder, all of which the demo must leave empty."""
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_DATA_HOME", "EARMARK_DATA"), str(tmp_path))
    yield {"cwd": tmp_path, "env": os.environ | places, "text": True, "stdin": subprocess.DEVNULL}
    assert list(tmp_path.iterdir()) == []


def test_without_a_terminal_it_shows_three_rooms_and_ends_by_itself(apart):
    done = subprocess.run(COMMAND, capture_output=True, timeout=120, check=True, **apart)
    assert "synthesised in code" in done.stdout and not done.stderr
    assert set(re.findall(r"\d\d:\d\d:\d\d  (\w+)", done.stdout)) == {"Hall", "Kitchen", "Bedroom"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_link_opens_the_dashboard_and_a_signal_ends_it_cleanly(apart, ending):
    with subprocess.Popen([*COMMAND, "--seconds", "120"], stdout=subprocess.PIPE, **apart) as demo:
        try:
            url, token = next(
                filter(None, (re.search(r"(http\S+)/login#(\w+)", s) for s in demo.stdout))
            ).groups()
            next(line for line in demo.stdout if re.match(r"  \d\d:", line))
            answer = httpx.get(
                f"{url}/api/events", headers={"Authorization": f"Bearer {token}"}, trust_env=False
            )
        finally:
            demo.send_signal(ending)
        demo.communicate()
    assert answer.json()["events"] and demo.returncode == 0


def test_your_own_file_gives_what_detect_gives(apart, soundscape, capsys):
    done = subprocess.run([*COMMAND, soundscape], capture_output=True, timeout=120, check=True, **apart)
    main(["detect", str(soundscape)])
    assert done.stdout.endswith(capsys.readouterr().out) and "synthesised" not in done.stdout


@pytest.mark.parametrize("words", [["missing.wav"], ["--seconds", "-1"]])
def test_a_mistake_is_one_line(apart, words):
    done = subprocess.run([*COMMAND, *words], capture_output=True, timeout=120, **apart)
    assert done.returncode == 1 and re.fullmatch(f"earmark: {words[0]}: .*\n", done.stderr)
