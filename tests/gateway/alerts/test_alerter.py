"""Alert rules in the real pipeline, with real packets."""

from dataclasses import replace

import pytest
from fixtures.bench import ORIGIN_MS, detected, encrypted, end_ms, home_packets, repeated, rows

from earmark.gateway.alerts import alerter, pace, watchdog
from earmark.gateway.alerts.preview import preview
from earmark.gateway.alerts.rules import AlertRule
from earmark.gateway.database import outputs
from earmark.gateway.database.alert_schema import alerts, deliveries
from earmark.gateway.database.alerts import acknowledge, acknowledge_sensor, add_rule, set_muted
from earmark.gateway.database.rules import set_rule
from earmark.gateway.database.schema import SensorState
from earmark.gateway.database.sensors import set_state
from earmark.gateway.integrations import target_of
from earmark.transport.wire_format import now_ms

HOUR_MS = 3_600_000
MINUTES = 4


class Home:
    """One sensor that hears the same minute again and again, and the monotonic clock that goes with it."""

    def __init__(self, bench):
        self.bench, self.store, self.key, self.seconds = bench, bench.store, bench.enrol(room="Hall"), 0.0
        self.label = next(label for _, _, label, _ in detected(home_packets()) if "_alarm" not in label)
        outputs.add_output(self.store, target_of(outputs.OutputKind.WEBHOOK, "http://127.0.0.1/"))

    def rule(self, **fields):
        rule = AlertRule(**{"name": "rule", "label": self.label} | fields)
        add_rule(self.store, rule.model_dump(mode="json"))
        return rule

    def hear(self, minutes=MINUTES, *, sensor_ms=lambda _: 0, gateway_ms=lambda _: 0, after=None, **fields):
        """`sensor_ms` and `gateway_ms` give each clock's error at an uptime in seconds."""
        minute = [replace(packet, **fields) for packet in home_packets() if end_ms(packet) <= 61_000]
        packets = repeated(minute, minutes)
        for packet, envelope in zip(packets, encrypted(self.key, packets), strict=True):
            self.seconds = end_ms(packet) / 1000
            stamped = replace(envelope, received_ms=envelope.received_ms + sensor_ms(self.seconds))
            self.bench.send([stamped], now_ms=envelope.received_ms + gateway_ms(self.seconds))
            after and after()

    def wait(self, seconds, clock_error_ms=0):
        for _ in range(seconds // 10):
            self.seconds += 10
            self.bench.pipeline.ingest([], ORIGIN_MS + round(1000 * self.seconds) + clock_error_ms)

    def raised(self, label=None):
        return rows(self.store, alerts, alerts.c.label == (label or self.label))


@pytest.fixture
def home(bench, monkeypatch):
    home = Home(bench)
    for module in (alerter, pace, watchdog):
        monkeypatch.setattr(module, "monotonic", lambda: home.seconds)
    return home


@pytest.mark.parametrize(
    "fields",
    [
        {"cooldown_seconds": 100},
        {"times": 2, "within_seconds": 70, "cooldown_seconds": 0},
        {"gap_seconds": 120, "lasts_seconds": 30, "repeat_seconds": 60},
        {"label": "loud_sound", "level_db": -20, "lasts_seconds": 10, "cooldown_seconds": 0},
    ],
)
def test_the_preview_is_what_really_happened(home, fields):
    rule = home.rule(**fields)
    home.hear()
    previewed = [
        (each.times[0], len(each.times) - 1) for _, each in preview(home.store, rule, 0, 2 * ORIGIN_MS)
    ]
    raised = [((ORIGIN_MS + row.raised_uptime_ms) / 1000, row.repeats) for row in home.raised(rule.label)]
    assert raised and [pytest.approx(each, abs=0.01) for each in raised] == previewed


def test_a_rule_applies_in_its_place_and_there_replaces_the_class_setting(home):
    set_rule(home.store, home.label, alert=True, alert_threshold=0.01)
    home.rule(name="elsewhere", room="Kitchen")
    home.rule(name="other sensor", sensor_id=2)
    home.rule(name="off", enabled=False)
    home.rule(name="here", room="HALL")
    home.hear(1)
    assert [(row.name, row.room) for row in home.raised()] == [("here", "Hall")]


def stepped(step_ms):
    return lambda seconds: step_ms * (seconds > 59)


@pytest.mark.parametrize(
    "clocks",
    [
        {"sensor_ms": lambda _: -120_000},
        {"sensor_ms": stepped(-3 * HOUR_MS)},
        {"gateway_ms": stepped(3 * HOUR_MS)},
        {"gateway_ms": stepped(-3 * HOUR_MS)},
    ],
)
def test_no_wrong_clock_mutes_an_alert(home, clocks):
    home.rule(cooldown_seconds=50)
    home.hear(3, **clocks)
    assert [row.raised_uptime_ms // 60_000 for row in home.raised()][-2:] == [1, 2]


def test_a_clock_set_back_does_not_prolong_the_cooldown_of_a_restarted_sensor(home):
    home.rule()
    for error_ms in (3 * HOUR_MS, 0):
        home.hear(1, sensor_ms=lambda _, ms=error_ms: ms, gateway_ms=lambda _, ms=error_ms: ms)
    assert len(home.raised()) == 2


def test_a_failed_delivery_starts_no_cooldown_and_leaves_one_alert_to_retry(home):
    def fail():
        with home.store.write() as db:
            db.execute(deliveries.update().values(fault="answers with status 404"))

    home.rule(cooldown_seconds=3600, gap_seconds=30)
    home.hear(3, after=fail)
    sent = rows(home.store, deliveries, deliveries.c.alert_id.in_([row.id for row in home.raised()]))
    assert [row.state for row in sent] == ["replaced", "replaced", "pending"]


def test_an_alert_from_before_the_first_output_starts_no_cooldown_for_it(home):
    outputs.remove_output(home.store, 1)
    home.rule(cooldown_seconds=3600)
    home.hear(2)
    assert len(home.raised()) == 1
    outputs.add_output(home.store, target_of(outputs.OutputKind.WEBHOOK, "http://127.0.0.1/"))
    home.hear(1)
    assert len(home.raised()) == 2


def test_muting_and_acknowledging_stop_alerts(home):
    home.rule(gap_seconds=120, repeat_seconds=10)
    set_muted(home.store, 1, True)
    home.hear(1)
    assert not home.raised()
    set_muted(home.store, 1, False)
    home.hear(2, after=lambda: acknowledge(home.store, alerts.c.sensor_id == 1))
    assert [row.repeats for row in home.raised()] == [0]


def test_acknowledging_a_doorbell_leaves_a_smoke_alarm_repeating(bench):
    times = dict.fromkeys(("onset_ms", "offset_ms", "raised_ms", "notified_ms"), now_ms())
    common = {"rule_id": 1, "name": "", "critical": False, "sensor_id": 1, "room": "", "score": 1, **times}
    with bench.store.write() as db:
        db.execute(alerts.insert(), [{**common, "label": label} for label in ("doorbell", "smoke_alarm")])
    for waiting in (["smoke_alarm"], []):
        acknowledge_sensor(bench.store, 1)
        assert [row.label for row in rows(bench.store, alerts) if not row.acknowledged_ms] == waiting


def test_a_silent_sensor_alerts_once_and_neither_a_pause_nor_a_change_of_date_does(home):
    home.hear(1)
    home.wait(300, clock_error_ms=3 * HOUR_MS)
    assert not home.raised("sensor_silent")
    home.wait(400)
    home.bench.restart()
    home.wait(4000)
    (alert,) = home.raised("sensor_silent")
    rule = AlertRule(name="rule", label="sensor_silent", lasts_seconds=600)
    assert alert.unresolved and len(preview(home.store, rule, 0, ORIGIN_MS + HOUR_MS)) == 1
    set_state(home.store, 1, SensorState.PAUSED)
    home.wait(700)
    assert [row.unresolved for row in home.raised("sensor_silent")] == [False]


def test_a_gateway_that_could_not_listen_blames_no_sensor(home):
    home.hear(1)
    home.wait(30)
    home.seconds += 3600
    home.wait(60)
    assert not home.raised("sensor_silent")


@pytest.mark.parametrize(("steps", "count"), [(0, 0), (120, 0), (90, 1)])
def test_only_a_low_battery_alerts(home, steps, count):
    rule = home.rule(label="low_battery", cooldown_seconds=0)
    home.hear(2, battery=steps)
    assert len(home.raised("low_battery")) == count == len(preview(home.store, rule, 0, 2 * ORIGIN_MS))


def test_postgresql_raises_and_previews_too(each_bench):
    home = Home(each_bench)
    rules = [home.rule(room="hall"), home.rule(label="loud_sound"), home.rule(label="low_battery")]
    rules.append(home.rule(label="sensor_silent", lasts_seconds=120))
    set_rule(home.store, home.label, "Hall", alert=True)
    home.hear(1, battery=90)
    assert home.raised() and home.raised("loud_sound")
    assert all(preview(home.store, rule, 0, ORIGIN_MS + HOUR_MS) for rule in rules)
