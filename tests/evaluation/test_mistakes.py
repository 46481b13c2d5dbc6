"""Misses and false events: by group, by file and by threshold."""

import json
import runpy
import shutil

import pytest
import soundfile

import earmark
from earmark.cli import main
from earmark.datasets.layouts import read_corpus
from earmark.evaluation.mistakes import Reference
from earmark.inference.events import Event

HEADER = "filename\tseconds\tevent_label\tunjudged\tgroup\n"


@pytest.fixture
def clips(alarm, tmp_path):
    """Two alarms, of which one cannot be heard, and an alarm each in `other/` and among dogs."""
    sounds = {"alarm/a": alarm, "alarm/b": alarm[:40000], "other/c": alarm[16000:], "dog/d": alarm[32000:]}
    for name, samples in sounds.items():
        (path := tmp_path / f"clips/{name}.wav").parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, 16000)
    return tmp_path / "clips"


def test_wild_is_scored_as_its_own_scorer_does(evaluate, shared, tmp_path):
    """Every tenth clip is enough to meet all the groups, and classes that are not judged."""
    wild, tool = tmp_path / "wild", runpy.run_path(shared / "tools/score_wild.py")
    header, *rows = (shared / "data/wild/labels.tsv").read_text().splitlines(keepends=True)
    (wild / "audio").mkdir(parents=True)
    (wild / "labels.tsv").write_text("".join([header, *rows[::10]]))
    for row in rows[::10]:
        shutil.copy(shared / "data/wild/audio" / row.split("\t")[0], wild / "audio")
    ours = evaluate(wild, "--threshold", 0.3, "--save", tmp_path / "saved")
    theirs = tool["score"](tool["rows"](wild / "labels.tsv"), tool["rows"](tmp_path / "saved/events.tsv"))
    assert ours["overall"]["clip_f1"] == pytest.approx(theirs["f1"], abs=5e-4)
    for key, its in (("clip_f1", "f1_by_class"), ("recall", "recall")):
        assert {label: round(own[key], 2) for label, own in ours["classes"].items()} == theirs[its]
    rates = {name: round(group["false_per_hour"], 1) for name, group in ours["groups"].items()}
    assert rates == theirs["false_per_hour"] and len(rates) == 3 and any(rates.values())
    again = evaluate(wild, "--events", tmp_path / "saved/events.tsv")
    assert (again["overall"]["clip_f1"], again["groups"]) == (ours["overall"]["clip_f1"], ours["groups"])


def test_a_table_of_clips_as_a_spreadsheet_saves_it(evaluate, tmp_path):
    rows = ["Filename;Seconds;Event Label;Unjudged;Group", "a.wav;9;Dog;;", "b.wav;1800;;DOG, cat;tv"]
    (tmp_path / "labels.csv").write_text("\n".join([*rows, "", "c.wav;1800,0;;;tv"]))
    found = "".join(f"{name}.wav,1,2,{label}\n" for name in "abcc" for label in ("dog", "cat"))
    (tmp_path / "found.txt").write_text(f"filename,onset,offset,event_label\n{found}")
    report = evaluate(tmp_path, "--events", tmp_path / "found.txt")
    assert report["classes"]["Dog"]["clip_f1"] == pytest.approx(2 / 3)
    assert report["groups"]["tv"]["false_per_hour"] == 4
    assert report["faulty_files"] == [{"name": "c.wav", "missed": {}, "false": {"cat": 2, "Dog": 2}}]


def test_a_benchmark_of_clips_is_never_trained_on(alarm_wav, tmp_path):
    (tmp_path / "audio").mkdir()
    alarm_wav.rename(tmp_path / "audio/a.wav")
    (tmp_path / "labels.tsv").write_text(f"{HEADER}a.wav\t11\talarm\t\t\n")
    corpus = read_corpus(tmp_path)
    assert corpus.labels == ["alarm"] and not corpus.for_training()


def test_timed_mistakes_follow_hit_f1():
    truth = {"a": [Event(1, 2, "dog"), Event(5, 6, "dog"), Event(8, 9, "dog")]}
    reference = Reference(truth, {"a": 1803, "hum": 1800}, True, {}, {"hum": "quiet"})
    found = {
        "a": [Event(1.1, 1.9, "dog"), Event(3, 4, "dog"), Event(8, 20, "dog"), Event(3, 4, "cat")],
        "hum": [Event(0, 1, "cat")],
    }
    missed, false = reference.mistakes(found)
    assert (missed["dog"], false) == ({"a": 1}, {"dog": {"a": 2}, "cat": {"hum": 1}})
    assert (reference.hours_without("dog"), reference.hours_without("cat")) == (1, 0.5)


def test_a_point_of_a_curve_is_what_detect_gives(evaluate, clips):
    report = evaluate(clips, "--model", "home20", "--curves", "--threshold", "alarm=0.555")
    curve = report["curves"]["alarm"]
    points = {point["threshold"]: point for point in curve["points"]}
    assert (curve["sounds"], curve["threshold"], curve["hours"]) == (2, 0.555, pytest.approx(19 / 3600))
    for threshold in (0.02, 0.555, 0.999):
        count = {
            path.stem: sum(
                e.label == "alarm"
                for e in earmark.detect(path, model="home20", thresholds={"alarm": threshold})
            )
            for path in clips.glob("*/*.wav")
        }
        assert points[threshold]["missed"] == (not count["a"]) + (not count["b"])
        assert points[threshold]["false"] == count["c"] + count["d"]
        assert points[threshold]["groups"] == {"other": pytest.approx(count["c"] * 360)}
    assert points[0.555]["false"] and report["groups"]["other"]["classes"]["alarm"] == 1
    assert {"name": "dog/d.wav", "missed": {"dog": 1}, "false": {"alarm": 1}} in report["faulty_files"]


def test_chosen_thresholds_are_saved_and_drawn(clips, tmp_path, capsys, model):
    out, plot = tmp_path / "tuned.model", tmp_path / "curves.svg"
    options = ["--threshold", "0.4", "--threshold", "Alarm=1", "--out", out, "--plot", plot, "--curves"]
    assert not main(list(map(str, ["evaluate", clips, *options])))
    text = capsys.readouterr().out
    assert "<- 0.4" in text and "false events in other (1 files" in text and "alarm/a.wav" in text
    assert earmark.load_model(out).manifest.thresholds == dict.fromkeys(model.labels, 0.4) | {"alarm": 1}
    assert "false events an hour" in plot.read_text()
    main(["evaluate", str(clips), "--model", str(out), "--json"])
    assert json.loads(capsys.readouterr().out)["classes"]["alarm"]["recall"] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threshold gong=0.5", "has no class 'gong'"),
        ("--threshold nan", "above 0"),
        ("--plot a.txt", ".png"),
    ],
)
def test_bad_options_are_refused(evaluate, clips, options, cause):
    assert cause in evaluate(clips, *options.split())
