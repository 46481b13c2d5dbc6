"""Webhooks and Apprise, set up in gateway.toml or through the API."""

import io
import logging
from collections import Counter

import pytest
import sqlalchemy as sa
from fixtures.alerts import api_of, raise_alert
from fixtures.bench import rows
from fixtures.house import detected
from fixtures.programs import eventually, free_port

from earmark.common.errors import EarmarkError
from earmark.gateway.database import outputs
from earmark.gateway.database.alert_schema import SAFETY_ALARMS, deliveries
from earmark.gateway.database.rules import set_rule
from earmark.gateway.integrations import dispatcher, target_of
from earmark.gateway.settings import read_settings
from earmark.transport.outage import Unreachable


def states(api):
    return [[each["state"] for each in alert["deliveries"]] for alert in api.get("alerts").json()]


def test_a_failed_alert_is_retried_and_a_dead_hook_delays_no_other(hook, house, soundscape, caplog):
    caplog.set_level(logging.DEBUG)
    hook.statuses += [404, 307]
    house.start(webhooks=(f"http://127.0.0.1:{free_port()}/s3cret", hook.url), fresh_seconds=600)
    labels = {label for _, _, label, _ in detected(soundscape)}
    for label in labels:
        set_rule(house.store, label, alert=False)
    set_rule(house.store, label := min(labels - {*SAFETY_ALARMS}), alert=True, alert_threshold=0.01)
    house.hear(soundscape)
    eventually(lambda: states(api_of(house)) == [["pending", "delivered"]])
    statuses, keys, bodies = zip(*hook.calls, strict=True)
    assert statuses == (404, 307, 200) and len(set(keys)) == 1
    assert bodies[0].items() >= {"version": 1, "label": label, "sensor": "hall", "room": "Hall"}.items()
    assert bodies[0]["event_id"] and bodies[0]["onset"] and bodies[0]["score"]
    dead, working = (listed := api_of(house).get("outputs")).json()
    assert "cannot connect" in dead["fault"] and not working["fault"] and working["last_delivery"]
    assert "404" in caplog.text and "s3cret" not in caplog.text + listed.text
    assert api_of(house).delete(f"outputs/{dead['id']}").status_code == 400


def test_an_alert_outlives_a_restart_and_arrives_once(hook, house):
    hook.status = 503
    house.start(webhooks=(hook.url,))
    raise_alert(house.store, "doorbell")
    eventually(lambda: hook.calls)
    house.stop()
    hook.status = 200
    for _ in range(2):
        house.start(webhooks=(hook.url,))
        raise_alert(house.store, "knock")
        eventually(lambda: all(each == ["delivered"] for each in states(api_of(house))))
        house.stop()
    assert [body["label"] for status, _, body in hook.calls if status == 200] == [
        "doorbell",
        "knock",
        "knock",
    ]


def test_an_alert_that_never_gets_through_says_so(hook, house, monkeypatch):
    monkeypatch.setattr(dispatcher, "PATIENCE_SECONDS", 0)
    hook.status = 404
    house.start(webhooks=(hook.url,), fresh_seconds=2)
    raise_alert(house.store, "doorbell")
    eventually(lambda: states(api_of(house)) == [["failed"]])
    assert api_of(house).get("alerts").json()[0]["deliveries"][0]["fault"] == "answers with status 404"


@pytest.fixture
def output(bench):
    """An output with one alert in its queue, and with no dispatcher yet."""
    outputs.add_output(bench.store, target_of(outputs.OutputKind.WEBHOOK, "http://127.0.0.1/"))
    raise_alert(bench.store, "doorbell")
    return outputs.list_outputs(bench.store)[0]


def test_an_alert_that_expired_while_the_gateway_was_stopped_blames_no_output(bench, output):
    with bench.store.write() as db:
        db.execute(deliveries.update().values(queued_ms=0))
    with dispatcher.Dispatcher(bench.store, output, dispatcher.Sender(), 60):
        eventually(lambda: rows(bench.store, deliveries)[0].state == "failed")
    assert outputs.list_outputs(bench.store)[0].fault is None


def test_an_output_that_is_removed_during_a_try_leaves_nothing_pending(bench, output):
    class Hanging(dispatcher.Sender):
        def send(self, notification):
            outputs.remove_output(bench.store, output.id)
            raise Unreachable("gives no answer")

    with dispatcher.Dispatcher(bench.store, output, Hanging(), 60):
        eventually(lambda: not outputs.list_outputs(bench.store))
    assert [row.state for row in rows(bench.store, deliveries)] == ["failed"]


def test_an_outage_does_not_read_the_queue_again_for_each_retry(bench, output):
    for number in range(19):
        raise_alert(bench.store, f"bell {number}")
    reads, tries_by_read = [], Counter()

    @sa.event.listens_for(bench.store.engine, "before_cursor_execute")
    def keep(db, cursor, statement, *_):
        if "JOIN deliveries" in statement:
            reads.append(statement)

    class Down(dispatcher.Sender):
        longest_pause = 0

        def send(self, notification):
            tries_by_read[len(reads)] += 1
            raise Unreachable("gives no answer")

    with dispatcher.Dispatcher(bench.store, output, Down(), 60):
        eventually(lambda: 20 in [*tries_by_read.values()], 20)
    assert reads and {row.state for row in rows(bench.store, deliveries)} == {"pending"}


def test_an_apprise_url_has_one_recipient_so_that_no_retry_doubles_an_alert():
    with pytest.raises(EarmarkError, match="2 recipients"):
        target_of(outputs.OutputKind.APPRISE, "ntfy://127.0.0.1/mine/yours?mode=private")


def test_apprise_is_added_tested_and_removed_without_showing_its_url(hook, house, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    # pytest also captures the loggers that are cut off from the gateway's log, so the test needs its own.
    log = io.StringIO()
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    house.start()
    api, url = api_of(house), f"ntfy://me:s3cret@127.0.0.1:{hook.server_port}/s3cret?mode=private"
    answers = [api.post("outputs", json={"kind": "apprise", "url": url}) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [201, 400]
    hook.statuses.append(403)
    answers += [api.post("outputs/1/test"), api.get("outputs"), api.post("outputs/1/test")]
    assert answers[2].json() == {"output": "ntfy", "state": "failed", "fault": "answers with status 403"}
    assert answers[3].json()[0]["fault"] and answers[4].json()["state"] == "delivered"
    raise_alert(house.store, "baby_cry")
    body = eventually(lambda: hook.calls[2:])[0][2]
    assert (body["topic"], body["title"], body["message"]) == (
        "s3cret",
        "Baby cry",
        "Baby cry in Hall (hall).",
    )
    assert "github" not in str(body)
    for kind in ("apprise", "webhook", "home_assistant", "other"):
        answers.append(api.post("outputs", json={"kind": kind, "url": "s3cret"}))
        assert answers[-1].is_client_error
    assert api.delete("outputs/1").status_code == 204 and api.get("outputs").json() == []
    assert "403" in log.getvalue()
    assert "s3cret" not in log.getvalue() + "".join(answer.text for answer in answers)


@pytest.mark.parametrize("text", ['alerts.webhooks = ["ftp://a/s3cret"]', 'mqtt.url = "me:s3cret@broker"'])
def test_a_bad_url_in_the_settings_is_named_without_its_secret(tmp_path, text):
    (tmp_path / "gateway.toml").write_text(text)
    with pytest.raises(EarmarkError, match=r"gateway\.toml: .*must start with") as caught:
        read_settings(tmp_path)
    assert "s3cret" not in str(caught.value)
