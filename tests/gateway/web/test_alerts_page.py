"""The Alerts and Classes views in Chromium."""

import pytest
from fixtures.alerts import raise_alert
from fixtures.browser import button, visit
from playwright.sync_api import expect

from earmark.gateway import integrations
from earmark.gateway.database import outputs
from earmark.gateway.database.alert_schema import alerts, deliveries
from earmark.gateway.database.schema import SensorState
from earmark.gateway.database.sensors import set_room, set_state
from earmark.transport.wire_format import now_ms


def dog(site, **place):
    return next(each for each in site.get("classes", **place) if each["label"] == "dog")


def test_an_output_is_added_and_tested_and_each_alert_shows_its_delivery(page, site, hook):
    raise_alert(site.store, "knock")
    visit(page, site, "alerts")
    expect(page.locator("#view")).to_contain_text("Not sent: there was no output")
    expect(page.locator("#view")).to_contain_text("Alerts reach nobody yet")
    with integrations.running(site.gateway):
        button(page, "Add output").click()
        page.get_by_label("Kind").select_option("webhook")
        page.get_by_label("URL").fill(hook.url)
        button(page, "Add").click()
        hook.status = 404
        button(page, "Test Webhook").click()
        expect(page.locator("#view")).to_contain_text("Not working: answers with status 404")
        hook.status = 200
        raise_alert(site.store, "dog")
        button(page, "Acknowledge Dog").click()
        expect(page.locator(".entries li").first).to_contain_text("Webhook: Delivered")
        expect(page.locator(".entries li").first).to_contain_text("Acknowledged")
    page.get_by_label("Mute door").check()
    expect(page.locator("#view")).to_contain_text("Alerts are muted at 1 sensor")
    assert "s3cret" not in page.content()


@pytest.mark.parametrize("context_options", [{"viewport": {"width": 320, "height": 640}}])
def test_a_preset_is_previewed_changed_and_saved_on_a_small_phone(page, site):
    site.invent(*({"onset_ms": now_ms() - 600_000 + 5000 * bark} for bark in range(9)))
    visit(page, site, "alerts")
    button(page, "Dog keeps barking").click()
    editor = page.get_by_role("dialog")
    expect(editor).to_contain_text("would have raised no alert")
    editor.get_by_label("Lasts at least", exact=True).fill("0.5")
    expect(editor).to_contain_text("would have raised 1 alert.")
    editor.get_by_label("Where").select_option(label="Kitchen")
    expect(editor).to_contain_text("would have raised no alert")
    editor.get_by_label("Quiet hours", exact=True).check()
    assert editor.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    button(editor, "Save").click()
    expect(page.locator("#view")).to_contain_text("Kitchen · dog for 30 s · quiet from 22:00 to 07:00")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert site.get("alert-rules")[-1]["quiet_hours"]["zone"] == "Asia/Tokyo"
    button(page, "Edit Dog keeps barking").click()
    editor.get_by_label("Rule is on").uncheck()
    button(editor, "Save").click()
    expect(editor).to_be_hidden()
    assert [rule["enabled"] for rule in site.get("alert-rules")] == [True, True, False]


def test_an_alert_that_reached_nobody_and_a_rule_that_applies_nowhere_say_so(page, site):
    site.invent(*({"label": label, "alerted_ms": now_ms()} for label in ("dog", "knock")))
    outputs.add_output(site.store, integrations.target_of(outputs.OutputKind.WEBHOOK, "http://127.0.0.1/"))
    for label in "dog", "knock":
        raise_alert(site.store, label)
    with site.store.write() as db:
        db.execute(alerts.update().values(event_id=alerts.c.id))
        db.execute(deliveries.update().filter_by(alert_id=1).values(state="delivered"))
    visit(page, site, "history")
    expect(page.locator(".sounds .tag")).to_have_text(["Alert not delivered", "Alert"])

    for place in {"room": "Hall"}, {"sensor_id": 2}:
        site.api.post("/api/alert-rules", json=(rule := {"name": "rule", "label": "dog"} | place))
    set_room(site.store, 1, "Porch")
    set_state(site.store, 2, SensorState.REVOKED)
    page.get_by_role("link", name="Alerts").click()
    for obstacle in "No sensor is in this room", "Its sensor was revoked":
        expect(page.locator("#view")).to_contain_text(obstacle)
    assert site.api.post("/api/alert-rules", json=rule).status_code == 400
    refusal = site.api.post("/api/alert-rules", json=rule | {"times": 2}).json()
    assert refusal == {"detail": "say within how long the sound must repeat"}


def test_classes_saves_what_it_shows_and_undo_drops_only_the_draft(page, site):
    site.api.patch("/api/classes/dog", json={"alert": True, "threshold": 0.6})
    visit(page, site, "classes")
    row, alert_at = page.locator(".rules li", has_text="Dog"), page.get_by_label("Dog alert threshold")
    page.get_by_label("Dog on").uncheck()
    expect(row).to_contain_text("This class is off")
    button(page, "Undo Dog").dblclick()
    expect(page.get_by_label("Dog on")).to_be_checked()
    assert dog(site)["alert"]
    for slider, value, shown in (page.get_by_label("Dog threshold"), "0.7", 0.8), (alert_at, "0.3", 0.7):
        slider.fill(value)
        expect(alert_at).to_have_value(str(shown))
        button(page, "Save Dog").click()
        expect(button(page, "Reset Dog")).to_be_visible()
        assert dog(site)["alert_threshold"] == shown


def test_a_room_chosen_during_an_outage_is_the_one_that_is_saved(page, site):
    visit(page, site, "classes")
    page.context.set_offline(True)
    page.get_by_label("Room or sensor").select_option(label="Kitchen")
    expect(page.get_by_role("alert")).to_contain_text("The gateway does not answer.")
    page.context.set_offline(False)
    expect(page.locator("#view:not([aria-busy])")).to_be_visible()
    page.get_by_label("Dog on").uncheck()
    button(page, "Save Dog").click()
    expect(button(page, "Reset Dog")).to_be_visible()
    places = {}, {"sensor_id": 1}, {"sensor_id": 2}, {"room": "KITCHEN"}
    assert [dog(site, **place)["enabled"] for place in places] == [True, True, False, False]
    set_room(site.store, 1, "kitchen")
    site.api.patch("/api/classes/dog?sensor_id=2", json={"enabled": True})
    assert [dog(site, sensor_id=number)["enabled"] for number in (1, 2)] == [False, True]


@pytest.mark.parametrize("context_options", [{"viewport": {"width": 320, "height": 640}}])
def test_on_a_phone_sliders_are_wide_and_a_count_that_failed_is_asked_for_again(page, site):
    site.api.patch("/api/classes/dog", json={"alert": True})
    page.route("**/api/firings?label=dog*", lambda route: route.abort(), times=2)
    visit(page, site, "classes")
    expect(page.locator(".rules li", has_text="Dog")).to_contain_text("0 times last week")
    assert page.get_by_label("Dog alert threshold").bounding_box()["width"] > 120


def test_every_class_has_room_for_near_misses_and_is_counted_down_to_its_floor(site):
    for rule in site.get("classes"):
        assert rule["floor"] < rule["threshold"]
        assert site.get("firings", label=rule["label"], threshold=rule["floor"]) == {"count": 0}
        below = {"label": rule["label"], "threshold": rule["floor"] - 0.001}
        assert site.api.get("/api/firings", params=below).status_code == 422


def test_the_estimate_at_a_class_threshold_is_its_number_of_events(site):
    site.hear()
    events = site.get("events")["events"]
    for label, threshold in {(event["label"], event["threshold"]) for event in events}:
        count = sum(event["label"] == label for event in events)
        assert site.get("firings", label=label, threshold=threshold) == {"count": count}
    assert events


@pytest.mark.parametrize(
    "wrong",
    [
        {"label": "smoke_alarm"},
        {"label": "cow"},
        {"room": "Attic"},
        {"sensor_id": 9},
        {"label": "music", "not_during_music": True, "enabled": False},
    ],
)
def test_a_rule_that_could_never_alert_or_would_hold_back_an_alarm_is_refused(shared_site, wrong):
    answer = shared_site.api.post("/api/alert-rules", json={"name": "rule", "label": "dog"} | wrong)
    assert answer.status_code == 400 and str(next(iter(wrong.values()))) in answer.json()["detail"]
