"""One sweep in many kinds of file, and what reading it back must give."""

import av
import numpy as np
import pytest
import soundfile

from earmark.audio import array_blocks, read
from earmark.errors import EarmarkError

RATE = 16_000
CODECS = {
    "flac": "flac",
    "ogg": "libopus",
    "opus": "libopus",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "mp4": "aac",
    "webm": "libopus",
}


def chirp(rate=RATE, seconds=2):
    """A sweep never repeats, so it matches itself only when there is no shift in time."""
    time = np.arange(rate * seconds) / rate
    return 0.5 * np.sin(2 * np.pi * (200 + 400 * time) * time) * np.sin(np.pi * time / seconds)


def assert_chirp(samples, tolerance=1e-4):
    assert samples.dtype == np.float32
    np.testing.assert_allclose(samples, chirp(), atol=tolerance)


def write(path, samples=None, rate=RATE, **options):
    soundfile.write(path, chirp(rate) if samples is None else samples, rate, **options)
    return path


def encode(path, codec, *, rate=48_000, video=False, **options):
    with av.open(path, "w", options=options) as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        sound = container.add_stream(codec, rate=rate, layout="mono") if codec else None
        if picture:
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            container.mux(picture.encode(frame) + picture.encode())
        if sound:
            frame = av.AudioFrame.from_ndarray(chirp(rate)[None], "dbl", "mono")
            frame.rate, frame.pts = rate, 0
            container.mux(sound.encode(frame) + sound.encode())
    return path


def patch(path, offset, replacement):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(replacement)
    return path


def from_array(samples, source_rate=RATE):
    return np.concatenate(list(array_blocks(samples, source_rate, RATE)))


def assert_refused(path, cause):
    with pytest.raises(EarmarkError) as caught:
        read(path, RATE)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    assert cause in line.removeprefix(f"{path}: ")
