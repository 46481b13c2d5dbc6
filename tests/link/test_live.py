import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile

from earmark import audio
from earmark.errors import EarmarkError
from earmark.link import live

RATE = 16000
NOISE = np.random.default_rng(0).integers(-9000, 9000, 3 * RATE, np.int16)


def stretches(url, count=None):
    heard, stopping = [], threading.Event()

    def hear(blocks):
        if blocks := list(blocks):
            heard.append(np.concatenate(blocks))
        if len(heard) == count:
            stopping.set()

    live.keep_hearing("camera", partial(live.stream_blocks, url, RATE), hear, stopping)
    return heard


def test_a_stream_is_heard_again_after_a_stall_and_a_drop(camera, monkeypatch, caplog):
    monkeypatch.setattr(live, "STALL_SECONDS", 1.0)
    camera.takes += [(NOISE, "stall"), (-NOISE, "drop"), (NOISE, "drop")]
    for heard, sent in zip(stretches(camera.url, 3), [NOISE, -NOISE, NOISE], strict=True):
        np.testing.assert_array_equal(heard, sent / 2**15)
    assert "camera: no sound for 1 s" in caplog.text and "working again" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_wrong_password_is_an_error_that_does_not_hold_it(camera):
    with pytest.raises(EarmarkError, match="401") as caught:
        stretches(camera.url.replace("s3cret", "wr0ng"))
    assert "wr0ng" not in str(caught.value)


def test_a_file_on_a_web_server_is_heard_once_and_as_if_it_were_here(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", np.stack([NOISE, -NOISE], 1), 48000)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            (heard,) = stretches(f"http://127.0.0.1:{server.server_port}/a.wav", 2)
        finally:
            server.shutdown()
    np.testing.assert_allclose(heard, audio.read(path, RATE), atol=1e-6)
