import signal

import pytest
from parts.house import detected
from parts.programs import eventually

from earmark.gateway.store.sensors import enrol
from earmark.sensor.fragments import split
from earmark.sensor.seal import acknowledgement, peek


def fragments(sealed, size=20):
    return [fragment for packet in sealed for fragment in split(packet, size)]


def acknowledgements(sealed, key):
    return [acknowledgement(peek(packet), key.key) for packet in sealed]


@pytest.mark.parametrize("route", ["direct", "relay"])
def test_a_bad_link_gives_the_events_of_detect(bluez, house, soundscape, route):
    house.start(bluetooth=route == "direct")
    if route == "relay":
        house.command("relay", "--to", house.url)
    radio, sealed = bluez.peripherals[0], house.sealed(soundscape)
    expected = acknowledgements(sealed, house.key)
    eventually(lambda: radio.subscribed)
    radio.notify(split(sealed[0], 20)[1:])  # joined mid-packet
    radio.notify([b"", b"\x80junk", *fragments(sealed[1:3])])
    radio.notify(fragment for at, fragment in enumerate(split(sealed[3], 20)) if at != 1)
    radio.notify(fragments(sealed[4:5]) + split(sealed[5], 20)[:2])
    eventually(lambda: len(radio.written) == 3)
    assert radio.written == [expected[1], expected[2], expected[4]]

    radio.set_connected(False)
    eventually(lambda: radio.subscribed)
    radio.notify(fragments(sealed, 244))
    eventually(lambda: radio.written[3:] == expected)
    assert house.events() == [detected(soundscape)]


def test_a_sensor_that_refuses_connections_holds_up_no_other(bluez, house, soundscape):
    broken, radio = bluez.peripherals
    broken.refuses = True
    house.start(bluetooth=True)
    eventually(lambda: radio.subscribed)
    broken.refuses = False
    eventually(lambda: broken.subscribed)
    keys = enrol(house.store, "attic"), house.key
    sealed = [house.sealed(soundscape, key) for key in keys]
    for first, second in zip(*map(fragments, sealed), strict=True):
        broken.notify([first])
        radio.notify([second])
    eventually(lambda: [broken.written, radio.written] == [*map(acknowledgements, sealed, keys)])
    house.stop()
    assert not (radio.connected or broken.connected)


def test_a_sensor_that_a_killed_gateway_left_connected_is_found(bluez, house):
    bluez.peripherals[0].set_connected(True)
    house.start(bluetooth=True)
    eventually(lambda: bluez.peripherals[0].subscribed)


def test_a_silent_connection_is_made_anew(bluez, house, monkeypatch):
    monkeypatch.setattr("earmark.link.connection.SILENT_SECONDS", 0.1)
    house.start(bluetooth=True)
    eventually(lambda: bluez.peripherals[0].connections > 1)


def test_a_relay_acknowledges_nothing_until_the_gateway_has_it(bluez, house, mosquitto, soundscape):
    house.start()
    house.stop()
    relay, radio = house.command("relay", "--to", mosquitto.url), bluez.peripherals[0]
    sealed = house.sealed(soundscape)
    eventually(lambda: radio.subscribed)
    radio.notify(fragments([sealed[0][:-16] + bytes(16), *sealed]))
    eventually(lambda: "no gateway is subscribed" in relay.log.read_text())
    assert not radio.written
    house.start(mqtt=mosquitto.url)
    eventually(lambda: radio.written == acknowledgements(sealed, house.key))
    assert house.events() == [detected(soundscape)]
    relay.send_signal(signal.SIGTERM)
    assert relay.wait(60) == 0 and not radio.connected
    assert "refused a packet" in relay.log.read_text()


def test_the_gateway_runs_on_without_bluetooth(house, soundscape, monkeypatch, caplog):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={house.folder}/none")
    house.start(bluetooth=True)
    eventually(lambda: "the system has no Bluetooth service" in caplog.text)
    house.hear(soundscape)
    assert house.events() == [detected(soundscape)]
