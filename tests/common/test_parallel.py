import os
import signal
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, os, signal, sys, time
from pathlib import Path
from earmark.common.process_pool import spread
from earmark.common.files import replacing

def job(path):
    if path.name == "fatal":
        os.kill(os.getpid(), signal.SIGKILL)
    if path.name == "slow":
        with replacing(path):
            print("writing", flush=True)
            time.sleep(60)
    if path.name == "parent":
        os.kill(os.getppid(), signal.SIGKILL)
    if path.name == "bug":
        raise EOFError("a slip")
    return path.name

if __name__ == "__main__":
    if "early" in sys.argv:
        os.register_at_fork(after_in_child=lambda: signal.raise_signal(signal.SIGINT))
    multiprocessing.set_start_method(sys.argv[1])
    try:
        print(*spread(job, [Path(name) for name in sys.argv[2:]], 2), sep="|")
    except KeyboardInterrupt:
        sys.exit(130)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "run.py").write_text(SCRIPT)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *arguments: subprocess.Popen(
        [sys.executable, "run.py", *arguments], cwd=tmp_path, start_new_session=True, **pipes
    )


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_killed_worker_costs_only_its_file(start, method):
    lost = "fatal: its process was killed, or crashed"
    run = start(method, "a", "fatal", "fatal", "b", "c")
    assert run.communicate(timeout=60) == (f"a|{lost}|{lost}|b|c\n", "")


def test_a_bug_ends_the_run_and_is_told_once_with_its_place(start):
    run = start("fork", "a", "bug", "bug", "bug")
    _, told = run.communicate(timeout=60)
    assert (run.returncode, told.count("EOFError: a slip")) == (1, 1)
    assert "in job" in told and "killed" not in told


def test_workers_follow_a_killed_parent_quietly(start):
    assert start("fork", "a", "parent", "b").communicate(timeout=60) == ("", "")  # they hold its pipes


def test_a_worker_that_is_still_starting_leaves_ctrl_c_to_its_parent(start):
    assert start("fork", "early").communicate(timeout=30) == ("early\n", "")


def test_ctrl_c_leaves_no_unfinished_file(start, tmp_path):
    run = start("fork", "a", "slow")
    assert run.stdout.readline() == "writing\n"
    os.killpg(run.pid, signal.SIGINT)
    assert (run.communicate(timeout=30), run.returncode) == (("", ""), 130)
    assert [path.name for path in tmp_path.iterdir()] == ["run.py"]
