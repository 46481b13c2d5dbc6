"""Time and peak memory of every command, Python call and HTTP route. See docs/benchmarks.md.

    python benchmarks/interfaces/run.py [--only PATTERN] [--sizes small usual large]

Large inputs are ten times the usual ones. Results replace their own rows of results/interfaces.json.
Needs Linux, GNU time, dbus-daemon, the dev extra and the tools of `earmark emulate`.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import dashboard
import inputs
import links
import routes

from earmark.cli import COMMANDS as NAMES

RESULTS = Path(__file__).parents[1] / "results" / "interfaces.json"
STEPS = "--steps 8"  # what grows with the input is what comes before and after them
START = "--start 2027-01-01T22:00"
PATIENCE = 300  # seconds

# In order: some read what earlier ones wrote.
COMMANDS = {
    "detect FILE": "detect long.wav",
    "detect FILE --plot": "detect long.wav --plot long.png",
    "detect FOLDER": "detect scapes/audio",
    "detect FILE --label": "detect long.wav --label Chicken,\\ rooster --format raven",
    "detect EMK": "detect long.emk",
    "report FILE": f"report long.wav {START}",
    "report FILE --excerpts": f"report long.wav {START} --format html --excerpts excerpts",
    "report FOLDER": f"report scapes/audio {START} --format csv",
    "encode FILE": "encode long.wav --out packets",
    "encode FOLDER": "encode scapes/audio --out packets",
    "emulate FILE": "emulate long.wav --out packets",
    "emulate FOLDER": "emulate scapes/audio --out packets",
    "export": "export --out library",
    "export --esphome": "export --esphome --out component",
    "energy FILE": "energy long.wav",
    "energy FOLDER": "energy scapes",
    "demo FILE": "demo long.wav",
    "teach": "teach bell examples --out bell.model",
    "adapt": "adapt long.emk --force --out adapted.model",
    "adapt --method published": "adapt long.emk --method published --force --out published.model",
    "merge": "merge {models} --out merged.model",
    "data check": "data check clips",
    "data mix": "data mix clips --count {files} --out mixed",
    "evaluate": "evaluate scapes --save saved",
    "evaluate --curves": "evaluate scapes --curves --plot curves.png",
    "evaluate --scores": "evaluate scapes --scores scores",
    "train": f"train clips {STEPS} --out own.model",
    "train EXPERIMENT": f"train scapes --from-scratch --recipe experiment.toml {STEPS} --out own.safetensors",
    "evaluate EXPERIMENT": "evaluate scapes --model own.safetensors",
    "scenes classify FILE": "scenes classify long.wav --timeline",
    "scenes classify FOLDER": "scenes classify scapes/audio",
    "scenes budget": "scenes budget",
    "scenes export": "scenes export --out scenes",
    "scenes train": f"scenes train clips {STEPS} --out scenes.model",
    "scenes evaluate": "scenes evaluate clips --model scenes.model",
    "scenes search": f"scenes search clips --space front-end --trials 2 {STEPS} --out search",
    "events": "events --data home --format tsv",
    "report --data": "report --data home",
    "sensors list": "sensors list --data home",
    "sensors add": "sensors add porch --data home --out porch.key",
    "sensors room": "sensors room porch Garden --data home",
    "teach --data": "teach bell examples --data home",
    "classes list": "classes list --data home",
    "classes rename": "classes rename bell gong --data home",
    "verdicts list": "verdicts list --data home",
    "versions rollback": "versions rollback --data home",
    "versions list": "versions list --data home",
    "versions save": "versions save 1 --data home --out first.model",
}
STREAMING = """
sensor, detector = earmark.Sensor(), earmark.Detector()
for block in soundfile.blocks("long.wav", 1600, dtype="float32"):
    detector.push(sensor.push(block))
"""
CALLS = {
    "load_model": "earmark.load_model()",
    "detect(path)": "earmark.detect('long.wav')",
    "detect(array)": "earmark.detect(*soundfile.read('long.wav', dtype='int16'))",
    "encode": "earmark.encode('long.wav', 'called.emk')",
    "Sensor and Detector": STREAMING,
    "report": "import datetime; earmark.report('long.wav', start=datetime.datetime(2027, 1, 1))",
    "teach": "earmark.teach('bell', glob.glob('examples/*'))",
    "scenes.classify": "import earmark.scenes; earmark.scenes.classify('long.wav')",
}


def timed(folder: Path, *command: str, status: int = 0) -> dict[str, object]:
    """Time is that of all its processes, with start-up, and memory that of the largest."""
    # Through GNU time: a child of this process would start with this process's peak.
    command = ("time", "--quiet", "-f", "\n%e %U %S %M", "timeout", str(PATIENCE), *command)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run(command, cwd=folder, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}, **quiet)
    assert done.returncode == status, (command, done.stderr)
    said, _, figures = done.stderr.rstrip().rpartition("\n")
    wall, user, system, kilobytes = map(float, figures.split())
    refusal = {"said": said.strip().replace(f"{folder}/", "")} if status else {}
    return {
        "seconds": wall,
        "cpu_seconds": round(user + system, 2),
        "peak_mb": round(kilobytes / 1000),
    } | refusal


def earmark(folder: Path, line: str) -> dict[str, object]:
    return timed(folder, sys.executable, "-m", "earmark", *shlex.split(line))


def measure(folder: Path, size: inputs.Size, only: re.Pattern) -> Iterator[tuple[str, dict]]:
    names = list(NAMES) * (size == inputs.SIZES["small"])
    helps = {f"{name} --help".strip(): f"{name} --help" for name in ["", *names] if names}
    for name, line in (helps | COMMANDS).items():
        if only.search(name := f"earmark {name}"):
            yield name, earmark(folder, line.format(files=size.files, models="bell.model " * size.models))
    for name, code in CALLS.items():
        if only.search(name := f"python {name}"):
            yield name, timed(folder, sys.executable, "-c", f"import earmark, glob, soundfile\n{code}")
    if only.search("earmark data get"):
        with links.librispeech(folder, 10 * size.files) as code:
            yield "earmark data get", timed(folder, sys.executable, "-c", code)
    if any(map(only.search, ["earmark listen", "earmark relay", "http"])):
        earmark(folder, "sensors add listener --data home --out hall.key")
        earmark(folder, "sensors add radio --data home --out radio.key")
        with dashboard.serving(folder / "home") as (connection, pid):
            yield "earmark serve", {"cpu_seconds": dashboard.cpu_ms(pid) / 1000}  # until it listens
            to = f"http://{connection.host}:{connection.port}"
            yield "earmark listen", earmark(folder, f"listen long.wav --fast --key hall.key --to {to}")
            if only.search("http"):
                client = routes.Client(connection, pid, (folder / "home/token").read_text().strip())
                yield from (
                    (f"http {route}", figures) for route, figures in routes.measure(client, folder).items()
                )
            yield "earmark relay", links.relay(folder, to)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", type=re.compile, default="", help="of rows, such as 'earmark detect|http'")
    parser.add_argument("--sizes", nargs="+", choices=inputs.SIZES, default=inputs.SIZES)
    parser.add_argument("--out", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    results = json.loads(arguments.out.read_text()) if arguments.out.exists() else {"rows": {}}
    results["sizes"] = {name: size._asdict() for name, size in inputs.SIZES.items()}
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as name:
            inputs.make(folder := Path(name), inputs.SIZES[size])
            for row, figures in measure(folder, inputs.SIZES[size], arguments.only):
                print(f"{size:<6} {row:<52} {figures}", flush=True)
                results["rows"].setdefault(row, {})[size] = figures | {"load": round(os.getloadavg()[0], 1)}
                arguments.out.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
