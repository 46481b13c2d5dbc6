import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import earmark
from earmark.cli import main
from earmark.evaluation import plots
from earmark.sensor.packet import Kind
from earmark.sensor.recording import write_recording

ALARM = "--label", "alarm"  # The beeps raise that class once, and may raise others beside it.


def rows(result):
    return list(csv.DictReader(result.stdout.splitlines(), delimiter="\t"))


def test_every_format_tells_the_same_event(cli, alarm_wav):
    (event,) = earmark.detect(alarm_wav, labels="alarm")
    (row,) = rows(cli("detect", alarm_wav, *ALARM, "--format", "tsv"))
    assert (row["filename"], float(row["onset"]), row["event_label"]) == (
        str(alarm_wav),
        event.onset,
        "alarm",
    )
    assert json.loads(cli("detect", alarm_wav, *ALARM, "--format", "jsonl").stdout)["offset"] == event.offset
    assert (
        cli("detect", alarm_wav, *ALARM, "--format", "audacity").stdout
        == f"{event.onset:.3f}\t{event.offset:.3f}\talarm\n"
    )
    assert f"{event.onset:.2f} to" in cli("detect", alarm_wav).stdout


def test_a_threshold_takes_any_spelling_of_its_class(alarm_wav, capsys):
    assert main(["detect", str(alarm_wav), "--threshold", "Alarm=1", "--threshold", "smoke alarm=1"]) == 0
    assert not {"alarm", "smoke_alarm"} & set(capsys.readouterr().out.split())


def test_a_bad_file_gets_one_line_and_the_rest_are_done(cli, alarm_wav, tmp_path):
    (tmp_path / "broken.mp3").write_text("not sound")
    shutil.copy(alarm_wav, tmp_path / "last.WAV")
    result = cli("detect", tmp_path, tmp_path / "missing.wav", *ALARM, "--format", "tsv")
    assert result.returncode == 1
    assert [row["filename"] for row in rows(result)] == [str(alarm_wav), str(tmp_path / "last.WAV")]
    broken, missing = result.stderr.splitlines()
    assert "broken.mp3: not audio" in broken and "missing.wav: no such file" in missing


def test_names_stay_text(cli, alarm_wav, tmp_path):
    alarm_wav.rename(tmp_path / '=1+1\t"é".wav')
    (row,) = rows(cli("detect", ".", *ALARM, "--format", "tsv", cwd=tmp_path))
    assert row["filename"] == './=1+1\\t"é".wav'


def test_a_recording_reports_its_source(cli, model, alarm_wav, tmp_path):
    totals = json.loads(
        cli("encode", alarm_wav, "--out", tmp_path / "out", "--json", "--every-window").stdout
    )
    assert (totals["seconds"], totals["packets"]) == (11, 5)
    assert totals["bytes"] / 5 <= totals["max_packet_bytes"] <= model.manifest.max_packet_bytes
    from_packets = cli("detect", tmp_path / "out", "--format", "tsv")
    from_sound = cli("detect", "alarm.wav", "--format", "tsv", "--every-window", cwd=tmp_path)
    assert rows(from_packets) == rows(from_sound) != []


def test_a_recording_needs_the_model_that_made_it(cli, model, alarm_wav, tmp_path):
    other = replace(model, selector={**model.selector, "key": -model.selector["key"]})
    earmark.encode(alarm_wav, tmp_path / "a.emk", model=other)
    result = cli("detect", tmp_path / "a.emk")
    assert (
        result.returncode == 1 and f"a.emk: made for sensor half {other.sensor_half_id:08x}" in result.stderr
    )


def test_equal_stems_do_not_overwrite_each_other(cli, alarm_wav, tmp_path):
    shutil.copy(alarm_wav, tmp_path / "alarm.wave")
    result = cli("encode", tmp_path, "--out", tmp_path / "out", "--json")
    assert result.returncode == 1 and "alarm.wave: its recording would replace" in result.stderr
    assert json.loads(result.stdout)["seconds"] == 11


@pytest.mark.parametrize("name", ["alarm.wav", "alarm.emk"])
def test_plot(cli, alarm_wav, tmp_path, name):
    earmark.encode(alarm_wav, tmp_path / "alarm.emk")
    assert cli("detect", tmp_path / name, "--plot", tmp_path / "a.png").returncode == 0
    pixels = (imread(tmp_path / "a.png")[..., :3] * 255).round()
    assert (pixels == (0x0A, 0x7E, 0xA4)).all(-1).sum() > 1000  # the event's bar


def test_a_full_disk_gets_one_line(alarm_wav):
    command = '"$0" -m earmark detect "$1" > /dev/full'
    result = subprocess.run(["sh", "-c", command, sys.executable, alarm_wav], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "earmark: output: No space left on device\n")


def test_a_name_in_any_script_on_any_system(cli, alarm_wav, tmp_path):
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = cli("detect", alarm_wav.rename(tmp_path / "台所.wav"), "--plot", tmp_path / "a.png", env=windows)
    assert "台所.wav" in result.stdout and "Warning" not in result.stderr and result.returncode == 0


def test_silence_is_drawn_black(model, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(16000), 16000)
    plots.draw(tmp_path / "a.wav", [], model, tmp_path / "a.png")
    assert (imread(tmp_path / "a.png")[..., :3].max(-1) < 0.05).mean() > 0.15


def test_a_recording_is_drawn_through_its_skipped_windows(model, alarm, tmp_path):
    (sound,) = earmark.Sensor(every_window=True).push(alarm[:40000])
    steady = replace(sound, kind=Kind.STEADY, sequence=1, heard_ms=10000, payload=b"")
    write_recording(tmp_path / "a.emk", [(0, sound), (2500, steady)], source="a.wav")
    plots.draw(tmp_path / "a.emk", [earmark.Event(5, 12, "alarm")], model, tmp_path / "a.png")
    assert ((imread(tmp_path / "a.png")[..., :3] * 255).round() == (0x0A, 0x7E, 0xA4)).all(-1).sum() > 1000


def test_a_file_in_place_of_the_output_folder(alarm_wav):
    with pytest.raises(earmark.EarmarkError, match="not a directory"):
        earmark.encode(alarm_wav, alarm_wav / "a.emk")


def test_csv_and_raven_tables(cli, alarm_wav, tmp_path):
    (event,) = earmark.detect(alarm_wav, labels="alarm")
    alarm_wav.rename(tmp_path / "a,b;=1.wav")
    (row,) = csv.DictReader(cli("detect", ".", *ALARM, "--format", "csv", cwd=tmp_path).stdout.splitlines())
    assert (row["filename"], float(row["offset"])) == ("a,b;'=1.wav", event.offset)
    (row,) = rows(cli("detect", ".", *ALARM, "--format", "raven", cwd=tmp_path))
    assert (row["Selection"], float(row["End Time (s)"]), row["Annotation"]) == (
        "1",
        event.offset,
        event.label,
    )
    assert row["Begin Path"] == str(tmp_path / "a,b;=1.wav")


def test_label_tracks_for_a_folder_replace_nothing(cli, alarm_wav, tmp_path):
    (tmp_path / "hall").mkdir()
    shutil.copy(alarm_wav, tmp_path / "hall")
    command = ("detect", tmp_path, "--format", "audacity", "--out", tmp_path)
    assert cli(*command).returncode == 0
    track = cli("detect", alarm_wav, "--format", "audacity").stdout
    assert (tmp_path / "hall/alarm.txt").read_text() == (tmp_path / "alarm.txt").read_text() == track
    (tmp_path / "alarm.txt").write_text("corrected")
    assert "alarm.txt: exists" in cli(*command).stderr
    assert (tmp_path / "alarm.txt").read_text() == "corrected"


def test_a_damaged_file_gives_its_events_and_one_line(cli, alarm_wav, tmp_path):
    (event,) = earmark.detect(alarm_wav, labels="alarm")
    os.truncate(alarm_wav, 9 * alarm_wav.stat().st_size // 11)
    result = cli("detect", alarm_wav, *ALARM, "--format", "tsv")
    assert (result.returncode, float(rows(result)[0]["onset"])) == (1, event.onset)
    assert result.stderr == f"earmark: {alarm_wav}: truncated or corrupt: holds only 9.0 s of 11.0 s\n"
    assert cli("encode", alarm_wav, "--out", tmp_path).returncode == 1
    assert earmark.detect(tmp_path / "alarm.emk", labels="alarm")[0].onset == event.onset
