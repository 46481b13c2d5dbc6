"""Adding sensors on the page, and Chromium as a sensor, with a file as its microphone."""

import base64
import re
import time
from email.utils import formatdate

import numpy as np
import pytest
import soundfile
import soxr
import yaml
from fixtures.browser import button, visit
from fixtures.programs import eventually
from fixtures.toolchain import assert_alike, chirps, floats
from playwright.sync_api import expect

import earmark
from earmark import Sensor, audio
from earmark.gateway.transports import sources
from earmark.sensor.encryption import decrypt, peek
from earmark.sensor.keyfile import SensorKey
from earmark.sensor.policy import Listening
from earmark.transport.wire_format import Envelope, ReceiptStatus, now_ms, unpack_body

# This runs the page's own worklet on a recording, faster than real time. With `again`, the recording is
# played a second time at that second, after silence and a real break.
RENDER = """async ({ identity, rate, sound, again }) => {
  const { sensorNode } = await import("./microphone.js");
  const samples = new Float32Array(Uint8Array.fromBase64(sound).buffer), packets = [];
  const context = new OfflineAudioContext(1, again * rate + samples.length, rate);
  const node = await sensorNode(context, await (await fetch("sensor.wasm")).arrayBuffer(), identity);
  const buffer = context.createBuffer(1, samples.length, rate), silence = new ConstantSourceNode(context);
  buffer.copyToChannel(samples, 0);
  silence.offset.value = 0;
  silence.connect(node).connect(context.destination);
  silence.start();
  for (const time of new Set([0, again])) {
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(node);
    source.start(time);
  }
  if (again) context.suspend(again - 1).then(() => setTimeout(() => context.resume(), 2600));
  await context.startRendering();
  node.port.postMessage("finish");
  return new Promise((resolve) => (node.port.onmessage = ({ data }) => {
    if (data.packet) packets.push(data.packet.toHex());
    if (data.finished) resolve(packets);
  }));
}"""
KEEP_TRACK = """const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wish) => {
  const stream = await open(wish);
  [window.track] = stream.getTracks();
  return stream;
}"""


@pytest.fixture(scope="module")
def microphone_file(alarm, tmp_path_factory):
    soundfile.write(
        path := tmp_path_factory.mktemp("mic") / "a.wav", soxr.resample(alarm, 16000, 48000), 48000
    )
    return path


@pytest.fixture(scope="module")
def browser_flags(microphone_file):
    fake = "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"
    return [*fake, f"--use-file-for-fake-audio-capture={microphone_file}"]


@pytest.fixture
def site(shared_site):
    return shared_site


def pairing_code(site, name):
    sensor = site.api.post("/api/sensors", json={"name": name}).json()["id"]
    return sensor, site.api.post(f"/api/sensors/{sensor}/pairing").json()["code"]


def render(page, site, samples, rate, again=0):
    _, code = pairing_code(site, f"at {rate}")
    identity = site.stranger.post("/api/pair", json={"code": code}).json()
    page.goto(f"{site.server.url}/sensor")
    given = {"identity": identity, "rate": rate, "sound": base64.b64encode(samples).decode(), "again": again}
    return identity, [*map(bytes.fromhex, page.evaluate(RENDER, given))]


def add(page, kind, name):
    button(page, "Add a sensor").click()
    page.get_by_role("button", name=kind).click()
    page.get_by_label("Name", exact=True).fill(name)


def test_a_phone_is_added_from_the_page_and_hears_what_detect_hears(page, site, microphone_file):
    visit(page, site, "sensors")
    add(page, "Phone or laptop", "Old phone")
    button(page, "Add").click()
    link = page.get_by_role("link", name="Use this device").evaluate("link => link.href")
    with page.context.browser.new_context() as context:
        context.add_init_script(KEEP_TRACK)
        (phone := context.new_page()).goto(link)
        button(phone, "Start listening").click()
        expect(page.get_by_text("Heard.")).to_be_visible()
        expect(page.locator("dialog").get_by_role("meter")).not_to_have_attribute("aria-valuenow", "-80")
        expect(phone.get_by_role("heading", name="Listening", exact=True)).to_be_visible()
        assert phone.evaluate("import('./screen.js').then((screen) => screen.screenIsHeld())")
        settings = phone.evaluate("track.getSettings()")
        assert not any(settings[name] for name in ("autoGainControl", "noiseSuppression", "echoCancellation"))
        assert "#" not in phone.url and context.request.get(f"{site.server.url}/api/events").status == 401
        # The windows start wherever the microphone opened, so only the classes can be compared here.
        expected = {event.label for event in earmark.detect(microphone_file)}
        assert expected and eventually(lambda: {e["label"] for e in site.get("events")["events"]} >= expected)
        phone.evaluate("track.stop()")
        expect(phone.get_by_role("alert")).to_contain_text("the browser took it away")
        expect(phone).to_have_title("Not listening · earmark")


@pytest.mark.parametrize("rate", [44100, 48000])
def test_the_worklet_gives_the_packets_and_events_of_detect(page, site, soundscape, model, rate):
    samples = soxr.resample(audio.read(soundscape, 16000)[: 12 * 16000], 16000, rate)
    identity, encrypted = render(page, site, samples, rate)
    packets = [decrypt(each, bytes.fromhex(identity["key"])) for each in encrypted]
    reference = Sensor(model, listening=Listening(heartbeats=True)).stream(
        [soxr.resample(samples, rate, 16000)]
    )
    # The last window is left out, because its length depends on the browser's block size.
    assert_alike(packets[:-1], [each for block in reference for each in block][:-1], model.manifest.sensor)
    origin = now_ms() - 12_000
    site.post([Envelope(each, origin + peek(each).end_ms) for each in encrypted])
    stored, detector = site.get("events", sensor_id=identity["sensor"])["events"], earmark.Detector()
    expected = detector.push(packets) + detector.flush()
    # The browser has its own resampler, so a score near a threshold may split an event in another place.
    assert {event.label for event in expected} == {e.label for e in earmark.detect(samples, rate)} != set()
    assert sorted(event["label"] for event in stored) == sorted(event.label for event in expected)
    times = [
        [(np.datetime64(e[at][:-1], "ms").astype(int) - origin) / 1000 for at in ("onset", "offset")]
        for e in stored
    ]
    assert np.allclose(sorted(times), sorted([e.onset, e.offset] for e in expected), atol=0.2)


def test_a_muted_microphone_sends_no_heartbeats_and_a_break_starts_a_new_boot(page, site):
    _, encrypted = render(page, site, floats(chirps(1)), 16000, again=65)
    first, *_, last = headers = [*map(peek, encrypted)]
    assert first.boot != last.boot and max(header.uptime_ms for header in headers) < 10_000


def test_the_spool_survives_an_outage_and_a_reload_and_no_nonce_repeats(page, site):
    sensor, code = pairing_code(site, "spooling")
    page.goto(f"{site.server.url}/sensor/#{code}")
    page.evaluate("navigator.serviceWorker.ready")
    page.route("**/api/packets", lambda route: route.abort())
    button(page, "Start listening").click()
    expect(page.locator("#delivery")).to_contain_text("kept on this device")
    page.context.set_offline(True)
    page.reload()
    expect(page.get_by_role("heading", name="Listening", exact=True)).to_be_visible()
    expect(page.get_by_role("meter")).to_have_attribute("aria-valuenow", re.compile("-[0-7]"))
    button(page, "Stop").click()
    expect(page.get_by_role("heading", name="Stopped")).to_be_visible()
    assert site.get(f"sensors/{sensor}")["packets"] == 0

    sent, hour_ahead = [], {"Date": formatdate(time.time() + 3600, usegmt=True)}

    def deliver(route):
        sent.extend(unpack_body(route.request.post_data_buffer))
        route.fulfill(response=route.fetch(), headers=hour_ahead)

    page.unroute_all()
    page.route("**/api/packets", deliver)
    page.context.set_offline(False)
    page.reload()
    expect(page.get_by_role("heading", name="Stopped")).to_be_visible()
    eventually(lambda: page.evaluate("import('./storage.js').then((s) => s.openStorage())")["waiting"] == 0)
    nonces = {(peek(each.encrypted).boot, peek(each.encrypted).sequence) for each in sent}
    assert len({boot for boot, _ in nonces}) == 2
    stored = site.get(f"sensors/{sensor}")
    assert (stored["packets"], stored["lost"]) == (len(nonces), 0) == (len({e.encrypted for e in sent}), 0)
    assert all(each.received_ms > now_ms() + 3_000_000 for each in sent), "it goes by the gateway's clock"


def test_a_request_starts_with_the_newest_packets_of_a_backlog(page, site):
    page.goto(f"{site.server.url}/sensor/")
    requests = page.evaluate("""async () => {
      const storage = await (await import("./storage.js")).openStorage(), requests = [];
      await Promise.all(Array.from({ length: 90 }, () => storage.add({})));
      for (let batch; (batch = await storage.nextRequest(40)).length; await storage.remove(batch)) {
        requests.push(batch.map(({ id }) => id));
      }
      return requests;
    }""")
    assert requests == [[*range(59, 91), *range(1, 9)], [*range(27, 59), *range(9, 17)], [*range(17, 27)]]


def test_a_second_tab_takes_over_and_revoking_turns_the_microphone_off(page, site):
    sensor, code = pairing_code(site, "tabs")
    page.context.add_init_script(KEEP_TRACK)
    page.goto(f"{site.server.url}/sensor/#{code}")
    button(page, "Start listening").click()
    expect(page.get_by_role("heading", name="Listening", exact=True)).to_be_visible()
    (second := page.context.new_page()).goto(page.url)
    expect(page.get_by_role("alert")).to_contain_text("moved to another tab")
    site.api.patch(f"/api/sensors/{sensor}", json={"state": "revoked"})
    expect(second.get_by_role("alert")).to_contain_text("has been revoked")
    assert eventually(lambda: {tab.evaluate("track.readyState") for tab in (page, second)} == {"ended"})


def test_the_keys_that_the_page_gives_out_work(page, site):
    visit(page, site, "sensors")
    add(page, "ESP32", 'a": b')
    button(page, "Add").click()
    expect(page.locator("pre")).to_have_count(3)
    secrets, _, device = page.locator("pre").all_inner_texts()
    component = yaml.safe_load(device.replace("!secret", ""))["earmark"]
    esp32 = SensorKey(component["sensor"], "", bytes.fromhex(yaml.safe_load(secrets)[component["key"]]))
    assert site.hear(esp32)[0].status == ReceiptStatus.STORED
    expect(page.get_by_text("Heard.")).to_be_visible()

    button(page, "Close").click()
    button(page, 'Edit a": b').click()
    button(page, "Set up a device").click()
    page.get_by_role("button", name="Bluetooth board").click()
    button(page, "Continue").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert site.hear(SensorKey.load(download.value.path()))[0].status == ReceiptStatus.STORED


def test_a_camera_with_a_wrong_password_is_mended_on_the_page(page, site, camera, alarm):
    camera.takes.append(((alarm * 2**15).astype(np.int16), "stall"))
    with sources.running(site.gateway):
        visit(page, site, "sensors")
        add(page, "Camera or stream", "Porch")
        page.get_by_label("Stream address").fill(camera.url.replace("s3cret", "wr0ng"))
        button(page, "Add").click()
        expect(page.locator(".hearing")).to_contain_text("login")
        button(page, "Change its address").click()
        page.get_by_label("New address").fill(camera.url)
        button(page, "Save").click()
        expect(page.locator(".sensor", has_text="Porch").get_by_role("meter")).to_be_visible()
    assert not re.search("wr0ng|s3cret", page.content())
