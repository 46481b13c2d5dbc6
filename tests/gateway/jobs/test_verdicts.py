"""A verdict holds, whatever became of its sound's packets, and undoing it brings the sound back."""

from itertools import chain

import pytest
from fixtures.bench import ORIGIN_MS, rows
from fixtures.lessons import packets_of

from earmark import Sensor, audio
from earmark.cli import main
from earmark.gateway.database import schema
from earmark.gateway.database.events import label_event
from earmark.gateway.database.models import list_versions
from earmark.gateway.database.retention import DAY_MS, sweep
from earmark.gateway.database.speech_originals import erase_originals
from earmark.gateway.jobs import learning
from earmark.gateway.jobs.naming import name_sounds
from earmark.gateway.settings import RetentionSettings
from earmark.inference import speech_blurring


def clip(shared, name):
    (path,) = (shared / "data/esc50").rglob(f"{name}.*")
    return list(chain.from_iterable(Sensor("home20").stream(audio.read_blocks(path, 16000))))


def test_real_false_events_stop_even_if_they_were_sure_or_blurred(learner, shared):
    names = "4-130584-A-4", "2-119161-C-8", "1-75190-A-8", "4-149294-A-41", "3-160993-A-3", "3-188390-A-6"
    false = {name: learner.play(clip(shared, name)) for name in names}
    assert all(false.values()) and rows(learner.store, schema.packets, schema.packets.c.blurred)
    erase_originals(learner.store, ORIGIN_MS, everything=True)
    result = learner.learn(chain(*false.values()), "")
    assert result.succeeded and f"{sum(map(len, false.values()))} verdicts hold." in result.lines
    assert [(name, event.label) for name in names for event in learner.play(clip(shared, name))] == []


def test_five_real_sneezes_are_five_examples(learner, shared):
    sneezes = sorted((shared / "data/esc50").rglob("*-A-21.*"))
    heard = (learner.play(clip(shared, path.stem)) for path in sneezes)
    picked = [("events", events[0].id) for events, _ in zip(filter(None, heard), range(5), strict=False)]
    assert rows(learner.store, schema.packets, schema.packets.c.blurred)
    assert "taught from 5 examples" in " ".join(name_sounds(learner.home, "sneeze", picked=picked).lines)


@pytest.mark.parametrize("fate", ["blurred", "deleted"])
def test_a_verdict_needs_no_packets(learner, monkeypatch, fate):
    if fate == "blurred":
        monkeypatch.setattr(speech_blurring, "SUSPECT", 0)
    events = learner.play(packets_of(3100, 0))
    erase_originals(learner.store, ORIGIN_MS, everything=True)
    if fate == "deleted":
        list(sweep(learner.store, RetentionSettings(), ORIGIN_MS + 40 * DAY_MS))
    assert events and not rows(learner.store, schema.packets, ~schema.packets.c.blurred)
    learner.learn(events, "")
    assert learner.raised(3100, 0) == set()


def test_speech_keeps_a_summary_only_with_its_packets_or_a_verdict(learner, shared):
    path = min((shared / "data/speech/audio").iterdir())
    packets = list(chain.from_iterable(Sensor("home20").stream([audio.read(path, 16000)[:40_000]])))
    (said, *_), (other, *_) = (learner.play(packets) for _ in range(2))
    assert (said.label, said.summary) == ("speech", None)
    assert "1 verdict holds." in learner.learn([said], "").lines
    list(sweep(learner.store, RetentionSettings(), ORIGIN_MS + 40 * DAY_MS))
    kept = {
        row.id
        for table in (schema.events, schema.candidates)
        for row in rows(learner.store, table)
        if row.summary
    }
    assert said.id in kept and other.id not in kept
    label_event(learner.store, said.id, None)
    assert not rows(learner.store, schema.events, schema.events.c.id == said.id)[0].summary
    assert not rows(learner.store, schema.summaries, schema.summaries.c.name == f"events/{said.id}")


def test_undoing_a_verdict_brings_the_sound_back_and_nothing_new_makes_no_version(learner, tmp_path, capsys):
    def run(*words, status=0):
        assert main(["verdicts", *words, "--data", str(tmp_path / "data")]) == status
        return "".join(capsys.readouterr())

    assert "no verdicts" in run("learn", status=1)
    (event,) = learner.play(packets_of(3100, 0))
    assert "This changes alarm." in learner.learn([event], "").lines
    assert learner.raised(3100, 0, learner.hob) == set()
    assert run("list").splitlines()[1].split()[-3:] == ["alarm", "wrong", "holds"]
    assert "Nothing has changed" in learning.correct(learner.home).lines[0]
    assert len(list_versions(learner.store)) == 2
    assert "has no verdict" in run("undo", "events/99", status=1)
    assert "Version 1" in run("undo", f"events/{event.id}")
    assert learner.raised(3100, 0) == {"alarm"}
