import os
import subprocess
import sys
import zipfile
from pathlib import Path

RUN_WITHOUT_TORCH = """
import sys
sys.modules["torch"] = None
import earmark.cli
assert earmark.__file__.startswith(sys.argv[1])
sys.exit(earmark.cli.main(sys.argv[2:]))
"""


def test_the_wheel_detects_without_the_checkout_or_torch(alarm_wav, tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, Path(__file__).parents[1]], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*-py3-none-any.whl"))) as wheel:
        wheel.extractall(site := tmp_path / "site")

    def run(*arguments):
        command = [sys.executable, "-c", RUN_WITHOUT_TORCH, site, *arguments]
        env = {**os.environ, "PYTHONPATH": str(site)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert " alarm " in run("detect", alarm_wav).stdout
    assert "training needs torch" in run("train", "corpus", "--out", "a.model").stderr
