"""Teaching a class, managing it, and taking it back."""

from itertools import chain

import pytest
import soundfile
from fixtures.bench import encrypted, home_packets, rows
from fixtures.lessons import Learner, beeps, packets_of, stricter

from earmark import EarmarkError, Sensor
from earmark.cli import main
from earmark.gateway.alerts.rules import AlertRule
from earmark.gateway.database import schema
from earmark.gateway.database.alert_schema import alerts
from earmark.gateway.database.alerts import add_rule, stored_rules
from earmark.gateway.database.event_counting import count_events
from earmark.gateway.database.events import Span, label_event
from earmark.gateway.database.examples import traces_of
from earmark.gateway.database.rules import read_choices, set_rule
from earmark.gateway.database.serving import in_service, roll_back, use_version
from earmark.gateway.jobs import derivation, learning, teaching
from earmark.gateway.jobs.naming import name_sounds
from earmark.inference import speech_blurring

LOW, HIGH = 2000, 3100


def adapt_kitchen(learner):
    learner.bench.send(encrypted(learner.hob, home_packets()), batch=64)
    learner.bench.send(encrypted(learner.hob, home_packets()), batch=64)
    assert learning.adapt(learner.home, learner.home.rooms("Kitchen"), method=stricter).succeeded


def has(learner, label):
    return [label in row.thresholds for row in in_service(learner.store).values()]


def test_a_name_that_was_rolled_back_starts_afresh(learner):
    learner.teach("Frog", LOW)
    (heard,) = learner.play(packets_of(LOW, 9))
    label_event(learner.store, heard.id, "Frog")
    roll_back(learner.store)
    assert "was taken out of 1 verdict" in learner.teach("Frog", HIGH).lines[-1]
    assert learner.raised(HIGH) == {"Frog"} and "Frog" not in learner.raised(LOW)


def test_a_failure_to_teach_a_removed_name_loses_no_verdict(learner, monkeypatch):
    def fail(*_, **__):
        raise EarmarkError("cannot be learned")

    learner.teach("Frog", LOW)
    (heard,) = learner.play(packets_of(LOW, 9))
    label_event(learner.store, heard.id, "Frog")
    roll_back(learner.store)
    monkeypatch.setattr(derivation, "derive", fail)
    with pytest.raises(EarmarkError, match="cannot be learned"):
        learner.teach("Frog", HIGH)
    assert rows(learner.store, schema.events, schema.events.c.id == heard.id)[0].truth == "Frog"


def test_no_renaming_holds_a_smoke_alarm_back_or_spoils_a_rule(learner):
    learner.teach("test", HIGH)
    rule = AlertRule(name="rule", label="test", not_during_music=True)
    add_rule(learner.store, rule.model_dump(mode="json"))
    set_rule(learner.store, "test", alert=False)
    with pytest.raises(EarmarkError, match="choose another"):
        teaching.rename(learner.home, "test", "sensor_silent")
    teaching.rename(learner.home, "test", "music")
    assert learner.raised(HIGH) == {"music"}
    teaching.rename(learner.home, "music", "smoke_alarm")
    assert learner.raised(HIGH) == {"smoke_alarm"}
    assert rows(learner.store, alerts)[-1].critical


def test_a_class_comes_and_goes_in_every_room_at_once(each_bench):
    adapt_kitchen(learner := Learner(each_bench))
    before = learner.versions()
    learner.teach("oven", HIGH)
    taught = learner.versions()
    for room in taught:
        assert has(learner, "oven") == [True, True]
        roll_back(learner.store, taught[room])
        assert learner.versions() == before
        use_version(learner.store, taught[room])
    adapt_kitchen(learner)
    assert has(learner, "oven") == [True, True] and learner.versions() != taught
    roll_back(learner.store, taught[""])
    assert learner.versions() == before


def test_a_trained_name_is_a_verdict_and_says_so_unless_it_is_to_be_replaced(learner):
    result = name_sounds(learner.home, "Siren", picked=(picked := learner.picks(HIGH)))
    assert "no class was taught" in result.lines[0] and not learner.home.classes()
    assert {row.truth for row in rows(learner.store, schema.events)} == {"siren"}
    name_sounds(learner.home, "Siren", picked=picked, replace_trained=True)
    assert list(learner.home.classes()) == ["siren"]


def test_a_recurring_sound_with_a_trained_name_keeps_its_room(learner):
    (event,) = learner.play(packets_of(HIGH, 0))
    with learner.store.write() as db:
        db.execute(schema.clusters.insert(), {"count": 1, "examples": [Span.of(event)._asdict()]})
    name_sounds(learner.home, "siren", cluster=1)
    marked = rows(learner.store, schema.candidates, schema.candidates.c.truth == "siren")
    assert [row.room for row in marked] == ["Hall"]


def test_rules_and_history_follow_a_new_name_and_its_rollback(each_bench):
    def names():
        with store.read() as db:
            chosen = {label for each in read_choices(db).values() for label in each}
            alerting = {rule["label"] for rule in stored_rules(db).values() if rule["name"] == "Dinner"}
        event = rows(store, schema.events, schema.events.c.id == heard.id)[0]
        (name,) = {*chosen, *alerting, event.label, event.truth, *learner.home.classes()}
        assert count_events(store, name, 0.5) == 1
        return name

    learner = Learner(each_bench)
    store, _ = learner.store, learner.teach("oven", HIGH)
    (heard,) = learner.play(packets_of(HIGH, 9))
    label_event(store, heard.id, "oven")
    set_rule(store, "oven", alert=True)
    set_rule(store, "oven", "Hall", threshold=0.5)
    add_rule(store, {"name": "Dinner", "label": "oven"})
    with pytest.raises(EarmarkError, match="has this name already"):
        teaching.rename(learner.home, "oven", "Dog")
    teaching.rename(learner.home, "Oven", "Herd 100%")
    assert names() == "Herd 100%" and learner.home.verdicts() == {f"events/{heard.id}": ("Herd 100%", None)}
    roll_back(store)
    assert names() == "oven"
    assert "Dinner" in teaching.remove(learner.home, "oven").lines[-1] and has(learner, "oven") == [False]
    roll_back(store)
    assert names() == "oven"


def test_the_commands_change_one_class_and_leave_the_rest(learner, tmp_path, capsys, monkeypatch):
    def run(*words, status=0):
        assert main([*map(str, words), "--data", "data"]) == status
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    for name, hertz, seed in ("a", HIGH, 1), ("b", HIGH, 2), ("c", HIGH, 3), ("other", 2600, 4):
        soundfile.write(f"{name}.wav", beeps(hertz, seed), 16000)
    learner.teach("washer", LOW)
    assert "from 2 examples" in run("teach", "oven", "a.wav", "b.wav")
    assert "from 3 examples" in run("classes", "add", "oven", "c.wav", "--not", "other.wav")
    listed = {line.split()[-1]: line.split() for line in run("classes", "list").splitlines()}
    assert listed["other.wav"][2] == "counter-example"
    assert "from 2 examples" in run("classes", "drop", "oven", listed["a.wav"][1])
    assert "no example left" in run(
        "classes", "drop", "oven", listed["b.wav"][1], listed["c.wav"][1], status=1
    )
    assert "not a taught class (washer, oven)" in run("classes", "remove", "dog", status=1)
    run("classes", "rename", "oven", "cooker")
    assert (learner.raised(HIGH), learner.raised(LOW)) == ({"cooker"}, {"washer"})
    run("classes", "remove", "cooker")
    assert (learner.raised(HIGH), learner.raised(LOW)) == ({"alarm"}, {"washer"})


def test_an_example_is_stored_blurred_even_where_originals_are_kept(learner, monkeypatch):
    monkeypatch.setattr(speech_blurring, "SUSPECT", 0)
    picked = learner.picks(HIGH)
    (home := learner.home).keep_speech = True
    name_sounds(home, "oven", picked=picked)
    kept = [trace.excerpt.packets for row in rows(learner.store, schema.examples) for trace in traces_of(row)]
    blurred = {row.packet for row in rows(learner.store, schema.packets, schema.packets.c.blurred)}
    assert len(kept) == 3 and {packet.to_bytes() for each in kept for packet in each} <= blurred
    assert learner.raised(HIGH) == {"oven"}


def test_a_counter_example_from_another_kind_of_sensor_does_not_stop_the_teaching(learner):
    packets = [*chain.from_iterable(Sensor("home20-8k").stream([beeps(LOW, 0)[::2]]))]
    other, *_ = learner.play(packets, learner.bench.enrol(model="home20-8k"))
    with pytest.raises(EarmarkError, match="needs at least one example"):
        name_sounds(learner.home, "oven", counter_examples=[("events", other.id)])
    result = learner.teach("oven", HIGH, counter_examples=[("events", other.id)])
    assert result.succeeded and "home20-8k cannot learn" in result.lines[-1]
