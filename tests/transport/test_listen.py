"""`earmark listen` as users run it."""

import ctypes.util
import os
import signal
import time
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from fixtures.house import detected
from fixtures.programs import eventually, missing

from earmark import encode, load_model
from earmark.cli import main
from earmark.gateway.database.base_models import use_model
from earmark.gateway.database.events import read_events
from earmark.gateway.database.schema import SensorState
from earmark.gateway.database.sensors import list_sensors, set_state
from earmark.transport.wire_format import now_ms


@pytest.fixture
def pcm(soundscape):
    return soundfile.read(soundscape, dtype="int16")[0]


@pytest.mark.parametrize("transport", ["http", "mqtt"])
def test_each_file_gives_the_events_of_detect(house, mosquitto, soundscape, pcm, transport):
    # It ends within a window and within a sound, and is more than one body long.
    soundfile.write(long := house.folder / "long.flac", np.tile(pcm, 14)[12345:-80000], 16000)
    soundfile.write(damaged := house.folder / "damaged.wav", np.tile(pcm, 2), 16000)
    os.truncate(damaged, damaged.stat().st_size - pcm.nbytes)
    house.start(mqtt=mosquitto.url)
    to = {"http": house.url, "mqtt": mosquitto.url}[transport]
    listen = house.listen(long, damaged, soundscape, soundscape, "--fast", to=to)
    assert listen.wait(120) == 1
    assert "damaged.wav: " in listen.log.read_text()
    assert house.events() == [detected(long), *[detected(soundscape)] * 3]
    assert max(row.offset_ms for row in read_events(house.store)) <= now_ms()


@pytest.mark.parametrize("transport", ["http", "mqtt"])
def test_packets_of_two_notifications_reach_the_gateway(house, mosquitto, soundscape, transport):
    house.start(mqtt=mosquitto.url)
    to = {"http": house.url, "mqtt": mosquitto.url}[transport]
    assert house.listen(soundscape, "--fast", "--packet-bytes", "488", to=to).wait(120) == 0
    traffic = encode(soundscape, recording := house.folder / "long.emk", packet_bytes=488)
    assert traffic.max_packet_bytes > 400 and house.events() == [detected(recording)]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("revoked", "revoked"),
        ("key", "another key"),
        ("sensor", "no such sensor"),
        ("model", "does not have this model"),
        ("path", "status 40"),
    ],
)
def test_a_lasting_refusal_ends_it_with_one_line(house, soundscape, fault, cause):
    house.start()
    options, model = [], load_model()
    if fault == "revoked":
        set_state(house.store, house.key.sensor, SensorState.REVOKED)
    elif fault == "model":
        other = replace(model, selector={name: 0 * weights for name, weights in model.selector.items()})
        other.save(house.folder / "other.model")
        options = ["--model", house.folder / "other.model"]
    elif fault != "path":
        replace(house.key, **{fault: {"key": bytes(32), "sensor": 99}[fault]}).save(house.key_file)
    listen = house.listen(soundscape, "--fast", *options, to=house.url + "/typo" * (fault == "path"))
    assert listen.wait(60) == 1
    (line,) = listen.log.read_text().splitlines()
    assert cause in line and not house.events()


def test_a_paused_sensor_is_told_so_and_keeps_nothing_for_later(house, soundscape):
    house.start()
    set_state(house.store, house.key.sensor, SensorState.PAUSED)
    listen = house.listen(soundscape, "--fast")
    assert listen.wait(60) == 0
    assert listen.log.read_text().count("paused") == 1 and not house.events()


def test_a_silent_file_played_in_real_time_keeps_the_sensor_online(house):
    house.start()
    soundfile.write(path := house.folder / "silence.wav", np.zeros(8000), 16000)
    assert house.listen(path).wait(60) == 0
    assert list_sensors(house.store)[0].online and not house.events()


def test_a_streams_packets_outlast_the_gateways_absence_and_a_kill(house, camera, soundscape, pcm):
    house.start()
    house.stop()
    camera.takes.append((pcm, "drop"))
    first = house.listen(camera.url)
    eventually(lambda: "5xx" in first.log.read_text())
    first.kill()
    house.start()
    second = house.listen(camera.url)
    eventually(lambda: house.events() == [detected(soundscape)])
    second.send_signal(signal.SIGTERM)
    assert second.wait(60) == 0
    assert "connection refused" in first.log.read_text()
    assert "s3cret" not in first.log.read_text() + second.log.read_text()


def test_stopping_during_a_stall_is_quiet(house, camera, pcm):
    house.start()
    camera.takes.append((pcm, "stall"))
    # This model's rate is not the camera's, so the resampler is in use.
    use_model(house.store, "home20-8k")
    listen = house.listen(camera.url, "--model", "home20-8k")
    eventually(house.events)
    time.sleep(1)  # By now, it has read all that the camera sent.
    listen.send_signal(signal.SIGTERM)
    assert listen.wait(60) == 0
    assert all(line.startswith(("earmark: ", "hall: ")) for line in listen.log.read_text().splitlines())


@pytest.mark.parametrize(
    "source", ["admin:s3cret@127.0.0.1/live", "rtsp:/admin:s3cret@127.0.0.1", "file://a:s3cret@b"]
)
def test_a_mistyped_url_does_not_show_its_password(house, source):
    house.start()
    listen = house.listen(source)
    assert listen.wait(60) == 1
    (line,) = listen.log.read_text().splitlines()
    assert "must start with rtsp://" in line and "s3cret" not in line


def test_a_misplaced_url_does_not_show_its_password(capsys):
    with pytest.raises(SystemExit):
        main(["listen", "a.wav", "--to", "x", "--key", "y", "rtsp://admin:s3cret@127.0.0.1", "--fats"])
    assert capsys.readouterr().err.endswith("unrecognized arguments: ... --fats\n")


def test_a_microphone(house, pcm, soundscape, monkeypatch):
    """PortAudio and ALSA are real. The device reads a file."""
    if not ctypes.util.find_library("portaudio"):
        missing("PortAudio")
    np.concatenate([pcm, np.zeros(160000, np.int16)]).tofile(raw := house.folder / "sound.raw")
    file = f'type file slave.pcm {{ type null }} file "/dev/null" infile "{raw}"'
    (config := house.folder / "alsa.conf").write_text(
        f"pcm.desk {{ type plug slave {{ pcm {{ {file} }} format S16_LE rate 16000 channels 1 }} }}"
        " pcm.unplugged { type plug slave.pcm nothing }"  # PortAudio 19.6 aborts if every device works
    )
    monkeypatch.setenv("ALSA_CONFIG_PATH", str(config))
    house.start()
    unknown, listen = house.listen("mic:attic"), house.listen("mic:desk")
    longest = max(detected(soundscape), key=lambda event: event[1] - event[0])[2]
    eventually(lambda: longest in [row.label for row in read_events(house.store)])
    listen.send_signal(signal.SIGINT)
    assert (listen.wait(60), unknown.wait(60)) == (130, 1)
    assert "microphone attic: need exactly one input of that name (inputs: desk)" in unknown.log.read_text()


def test_undated_files_are_sent_in_the_order_of_their_numbers(house):
    house.start()
    (folder := house.folder / "recordings").mkdir()
    for name in ("part2.wav", "part10.wav"):
        (folder / name).write_text("not sound")
    listen = house.listen(folder, "--fast")
    assert listen.wait(60) == 1
    errors = listen.log.read_text()
    assert errors.index("part2.wav") < errors.index("part10.wav")


def test_an_interrupted_fast_run_can_be_run_again_and_stores_each_event_once(house, soundscape):
    house.start()
    (folder := house.folder / "recordings").mkdir()
    for number in range(12):
        (folder / f"{number}.wav").write_bytes(soundscape.read_bytes())
    first = house.listen(folder, "--fast")
    eventually(house.events)
    first.send_signal(signal.SIGINT)
    assert first.wait(60) != 0
    assert house.listen(folder, "--fast").wait(120) == 0
    assert house.events() == [detected(soundscape)] * 12
    assert not [*(house.folder / "spool").iterdir()]
