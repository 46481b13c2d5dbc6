"""What the model card promises."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import earmark
from earmark import audio
from earmark.inference.speech_blurring import speech_detector_for
from earmark.model.event_model import FILES, SUPERSEDED

TIME = np.arange(11 * 16000) / 16000


def noise(slope):
    white = np.fft.rfft(np.random.default_rng(1).normal(size=len(TIME)))
    return np.fft.irfft(white / np.maximum(np.arange(len(white)), 50) ** slope)


def hum(hertz, harmonics):
    return sum(np.sin(2 * np.pi * hertz * n * TIME) / n for n in range(1, harmonics + 1))


@pytest.mark.parametrize("sound", [noise(0), noise(0.5), noise(1), hum(50, 1), hum(60, 7), hum(50, 40)])
@pytest.mark.parametrize("name", ["home", "home20"])
def test_hiss_and_hum_raise_nothing_at_any_level(name, sound):
    for decibels in [-np.inf, *range(-90, 1, 10)]:
        samples = np.clip(sound / sound.std() * 10 ** (decibels / 20), -1, 1)
        assert earmark.detect(samples, model=name) == [], decibels


@pytest.mark.parametrize(
    ("label", "gate"),
    [
        ("smoke_alarm", (TIME % 1 < 0.5) & (TIME % 4 < 3)),
        ("co_alarm", (TIME % 0.2 < 0.1) & (TIME % 5.7 < 0.8)),
    ],
    ids=["smoke", "co"],
)
@pytest.mark.parametrize("gain", [0.01, 0.5])
def test_smoke_and_carbon_monoxide_alarms(label, gate, gain):
    hiss = np.random.default_rng(0).normal(0, 1e-3, len(TIME))
    samples = gain * np.sin(2 * np.pi * 3200 * TIME) * gate + hiss
    # The model card says that `appliance_beep` may fire too.
    assert {event.label for event in earmark.detect(samples)} - {"appliance_beep"} == {"alarm", label}
    assert {event.label for event in earmark.detect(samples, model="home20")} == {"alarm"}


@pytest.mark.parametrize("hertz", [2048, 4096])
@pytest.mark.parametrize("gain", [0.01, 0.5])
def test_a_microwave_is_no_emergency(hertz, gain):
    hiss = np.random.default_rng(0).normal(0, 1e-3, len(TIME))
    samples = gain * np.sin(2 * np.pi * hertz * TIME) * ((TIME % 1 < 0.5) & (TIME > 1) & (TIME < 6)) + hiss
    assert {event.label for event in earmark.detect(samples)} == {"alarm", "appliance_beep"}


@pytest.mark.parametrize("decibels", [-30, -55])
def test_a_real_tap_that_runs_for_minutes_is_one_event(shared, decibels):
    tap = audio.read(shared / "data/kitchen20/audio/3-333440-A-7.ogg", 16000)
    (event,) = earmark.detect(np.resize(tap / tap.std() * 10 ** (decibels / 20), 660 * 16000))
    assert event.label == "running_water" and event.offset - event.onset > 650


def test_flashed_sensors_get_the_new_models_and_base_owes_nothing_to_them():
    for old, new in SUPERSEDED.items():
        assert earmark.load_model(new).sensor_half_id == earmark.load_model(old).sensor_half_id
        assert {*earmark.load_model(new).labels} > {*earmark.load_model(old).labels}
    base = earmark.load_model("base")
    assert not [terms for terms in base.manifest.licences if "NC" in terms or "non-commercial" in terms]
    child = replace(base, graphs=earmark.load_model().graphs)
    assert speech_detector_for(child) is base
    assert speech_detector_for(earmark.load_model().with_packet_bytes(244)) is earmark.load_model()


def test_an_audioset_class_is_found_on_request_and_called_unvalidated(cli, alarm_wav, alarm):
    result = cli("detect", alarm_wav, "--label", "beep, BLEEP", "--label", "Gunshot, gunfire", "--format=tsv")
    assert "not validated" in result.stderr and "smoke_alarm" not in result.stdout
    found = earmark.detect(
        alarm, labels=["Beep, bleep", "Gunshot, gunfire"], thresholds={"beep, bleep": 0.05}
    )
    assert {event.label for event in found} == {"Beep, bleep"}
    with pytest.raises(earmark.EarmarkError, match="did you mean 'Gunshot, gunfire'"):
        earmark.detect(alarm, labels="gunshot")


def scored_by(scorer, cli, folder, tmp_path, *options):
    (tmp_path / "found.tsv").write_text(cli("detect", folder / "audio", "--format", "tsv", *options).stdout)
    command = [sys.executable, scorer, folder / "labels.tsv", tmp_path / "found.tsv"]
    return json.loads(subprocess.check_output(command))


def test_home_is_right_on_real_recordings(cli, shared, tmp_path):
    scores = scored_by(shared / "tools/score_wild.py", cli, shared / "data/wild", tmp_path)
    assert scores["f1"] >= 0.79
    assert scores["recall"]["smoke_alarm"] >= 0.9
    assert scores["urgent_false_per_hour"]["music"] == 0


def test_evaluate_agrees_with_the_independent_scorer_and_home20_meets_its_targets(cli, shared, tmp_path):
    folder = shared / "data/home20/validation"
    theirs = scored_by(shared / "tools/score.py", cli, folder, tmp_path, "--model=home20")
    ours = json.loads(cli("evaluate", folder, "--json", "--model=home20").stdout)["overall"]
    for name, score in theirs.items():
        assert ours[name] == pytest.approx(score, abs=1e-4)
        assert score >= 0.70


def test_the_search_for_a_speech_detector_loads_no_other_model(monkeypatch):
    home = earmark.load_model()
    monkeypatch.setattr(FILES, "loaded", {"home": home})
    assert speech_detector_for(replace(home)) is home and list(FILES.loaded) == ["home"]
