import io
import os
import struct
import subprocess
import sys
import tracemalloc
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from earmark.audio import BLOCK_SECONDS, MAX_CHANNELS, array_blocks, find_files, read, read_blocks
from earmark.audio.convert import AudioError
from earmark.audio.ffmpeg import decode_blocks
from earmark.audio.headers import Form, form_of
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


@pytest.fixture(autouse=True)
def nothing_on_stderr(capfd):
    yield
    assert capfd.readouterr().err == ""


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


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64", "W64", "AIFF"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_uncompressed_formats(tmp_path, container, subtype):
    path = write(tmp_path / "a", format=container, subtype=subtype)
    assert_chirp(read(path, RATE), 0.01 if subtype == "PCM_U8" else 1e-4)


@pytest.mark.parametrize("rate", [8_000, 22_050, 44_100, 192_000])
def test_rates(tmp_path, rate):
    assert_chirp(read(write(tmp_path / "a.wav", rate=rate), RATE), 1e-3)


@pytest.mark.parametrize("suffix", CODECS)
def test_compressed_formats_keep_their_timing(tmp_path, suffix):
    samples = read(encode(tmp_path / f"a.{suffix}", CODECS[suffix], video=suffix == "mp4"), RATE)
    assert 0 <= len(samples) - 2 * RATE < 0.025 * RATE  # AAC pads its last frame
    assert np.std(samples[: 2 * RATE] - chirp()) < 0.02  # a shift of one sample would give 0.1


def test_vorbis(tmp_path):
    samples = read(write(tmp_path / "a.ogg"), RATE)
    assert_chirp(samples, 0.06)


@pytest.mark.parametrize("suffix", ["ogg", "flac"])
def test_both_decoders_agree_across_pieces(tmp_path, suffix):
    with soundfile.SoundFile(path := tmp_path / f"a.{suffix}", "w", RATE, 2) as file:
        for gain in np.linspace(0.5, 1, 17):
            file.write(np.outer(chirp(), [gain, 1]))
    with path.open("rb") as file:
        expected = np.concatenate(list(decode_blocks(file, RATE, unfinished_wav=False)))
    samples = read(path, RATE)
    assert len(samples) == 34 * RATE
    np.testing.assert_allclose(samples[: 33 * RATE], expected[: 33 * RATE], atol=1e-5)


def test_a_chain_of_ogg_streams_is_read_to_its_end(tmp_path):
    path = tmp_path / "radio.ogg"
    path.write_bytes(b"".join(write(tmp_path / f"{n}.ogg").read_bytes() for n in range(2)))
    assert len(read(path, RATE)) / RATE == pytest.approx(4, abs=0.1)


def test_an_ogg_that_was_stopped_between_pages_is_whole(tmp_path):
    path = encode(tmp_path / "a.opus", "libopus", page_duration="200000")
    os.truncate(path, path.read_bytes().rindex(b"OggS"))
    assert 1.7 < len(read(path, RATE)) / RATE <= 2


@pytest.mark.parametrize(
    "form", ["WAV PCM_16", "WAV ULAW", "WAVEX FLOAT", "RF64 PCM_24", "AIFF PCM_16", "AU PCM_16", "OGG VORBIS"]
)
def test_a_truncated_download_is_not_passed_off_as_whole(tmp_path, form):
    container, subtype = form.split()
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 9 * RATE)
    path = write(tmp_path / "a", noise, format=container, subtype=subtype)
    os.truncate(path, path.stat().st_size * 2 // 3)
    assert_refused(path, "middle of a page" if container == "OGG" else "only 6.0 s of 9.0 s")


def test_a_hole_in_vorbis(tmp_path):
    path = write(tmp_path / "a.ogg", np.random.default_rng(0).uniform(-0.5, 0.5, 9 * RATE))
    assert_refused(patch(path, path.stat().st_size // 2, bytes(100)), "corrupt")


@given(st.sampled_from([b"RIFF\0\0\0\0WAVE", b"RF64\0\0\0\0WAVEds64", b"OggS\0", b"fLaC"]), st.binary())
def test_any_header_has_a_form_or_a_cause(start, rest):
    with suppress(AudioError):
        assert form_of(io.BytesIO(start + rest), len(start + rest)) in Form


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3"])
@pytest.mark.parametrize("name", ["A.WAV", "a.mp3", "a.raw", "a.m3u8", "é [1] %d.jpg", "concat:a|b", "-"])
def test_the_name_does_not_matter(tmp_path, monkeypatch, suffix, name):
    monkeypatch.chdir(tmp_path)
    assert_chirp(read(write(tmp_path / f"source.{suffix}").rename(name), RATE), 0.06)


@pytest.mark.parametrize("length", [0, 2048, 32000, 0x7FFFF000, 2**31 - 1, 2**31, 2**32 - 1])
def test_wav_whose_length_was_never_written(tmp_path, length):
    path = write(tmp_path / "a.wav")
    for offset in (4, 40):
        patch(path, offset, struct.pack("<I", length))
    assert_chirp(read(path, RATE))
    os.truncate(path, path.stat().st_size - 1)
    np.testing.assert_allclose(read(path, RATE), chirp()[:-1], atol=1e-4)


@pytest.mark.parametrize("trailer", [b"LIST" + struct.pack("<I", 9000), b"ID3\3"])
def test_what_follows_the_sound_of_a_wav_is_not_sound(tmp_path, trailer):
    with (path := write(tmp_path / "a.wav")).open("ab") as file:
        file.write(trailer + b"x" * 9000)
    assert_chirp(read(path, RATE))


@pytest.mark.parametrize("length", [0, 2**40])
def test_rf64_whose_length_was_never_written(tmp_path, length):
    path = patch(write(tmp_path / "a.rf64"), 20, struct.pack("<3Q", length, length, length))
    assert_chirp(read(path, RATE))


def test_flac_of_unknown_length(tmp_path):
    assert_chirp(read(patch(write(tmp_path / "a.flac"), 22, bytes(4)), RATE))


def test_mp3_with_a_trailing_tag(tmp_path):
    path = write(tmp_path / "a.mp3")
    path.write_bytes(path.read_bytes() + b"LYRICSBEGIN" + b"la " * 200 + b"LYRICSEND")
    assert_chirp(read(path, RATE)[: 2 * RATE], 0.06)


def test_rate_that_changes_midway(tmp_path):
    bare = {"write_xing": "0", "id3v2_version": "0"}
    parts = [encode(tmp_path / f"{rate}.mp3", "libmp3lame", rate=rate, **bare) for rate in (48_000, 32_000)]
    path = tmp_path / "joined.mp3"
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    assert len(read(path, RATE)) / RATE == pytest.approx(4.1, abs=0.1)


@pytest.mark.parametrize("container", ["WAV", "W64"])
@pytest.mark.parametrize(
    ("gains", "mixed"),
    [
        ([1, 0.5], 0.75),
        ([1, 0], 1),
        ([0.001, 1], 1),
        ([1, -1], 1),
        ([0.5, -1], 0.75),
        ([0, 0], 0),
        ([0, 1, -1, 0, 1, 1], 1),
        ([1] * MAX_CHANNELS, 1),
    ],
)
def test_channels_neither_cancel_nor_dilute(tmp_path, container, gains, mixed):
    path = write(tmp_path / "a", np.outer(chirp(), gains), format=container)
    np.testing.assert_allclose(read(path, RATE), mixed * chirp(), atol=1e-4)


def test_unrelated_channels_are_averaged():
    stereo = np.random.default_rng(0).uniform(-1, 1, (RATE, 2))
    np.testing.assert_allclose(from_array(stereo), stereo.mean(axis=1), atol=1e-6)


def test_an_offset_does_not_hide_an_inverted_channel():
    assert_chirp(from_array(0.4 + np.outer(chirp(), [1, -1])))


def test_blocks_join_without_a_seam(tmp_path):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 90 * 22_050).astype(np.float32)
    blocks = list(read_blocks(write(tmp_path / "a.wav", noise, 22_050, subtype="FLOAT"), RATE))
    assert [len(block) / RATE for block in blocks] == [BLOCK_SECONDS, BLOCK_SECONDS, 10]
    np.testing.assert_allclose(np.concatenate(blocks), soxr.resample(noise, 22_050, RATE), atol=1e-5)


@pytest.mark.parametrize("suffix", ["wav", "flac"])
def test_memory_is_less_than_the_sound(tmp_path, suffix):
    length = 1000 * RATE
    path = write(tmp_path / f"a.{suffix}", np.zeros(length, np.int16))
    tracemalloc.start()
    try:
        assert sum(map(len, read_blocks(path, RATE))) == length
        assert tracemalloc.get_traced_memory()[1] < 2 * length  # half of its size as floats
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("dtype", "scale", "name", "subtype"),
    [
        ("int16", 2**15, "a.wav", "PCM_16"),
        ("int16", 2**15, "a.flac", "PCM_16"),
        ("int32", 2**31, "a.wav", "PCM_32"),
        ("float32", 1, "a.wav", "FLOAT"),
        ("float64", 1, "a.wav", "DOUBLE"),
    ],
)
def test_an_array_equals_its_file(tmp_path, dtype, scale, name, subtype):
    stereo = (np.random.default_rng(0).uniform(-0.9, 0.9, (600_000, 2)) * scale).astype(dtype)
    for samples in (stereo, stereo[:, 0]):
        expected = read(write(tmp_path / name, samples, 44_100, subtype=subtype), RATE)
        np.testing.assert_array_equal(from_array(samples, 44_100), expected)
        np.testing.assert_array_equal(from_array(samples.T, 44_100), expected)


def test_unsigned_samples_are_centred():
    assert from_array(np.array([0, 128, 192], np.uint8)).tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([], RATE, "no samples"),
        ([0.0, np.nan], RATE, "NaN"),
        ([1e300], RATE, "infinite"),
        ([0.0, -9000.0], RATE, "reach 9000; scale them"),
        ((np.zeros(9), RATE), RATE, "a rate is an argument"),
        ([1, 2], RATE, "int64"),
        (np.zeros((2, 2, 2)), RATE, "shape"),
        (np.zeros((100, 100)), RATE, "100 channels"),
        ([0.0], 0, "0 Hz"),
    ],
)
def test_bad_arrays(samples, rate, cause):
    with pytest.raises(EarmarkError, match=f"^array: .*{cause}"):
        from_array(samples, rate)


def test_paths_that_hold_nothing(tmp_path):
    assert_refused(tmp_path, "holds no audio files")
    assert_refused(tmp_path / "a.wav", "no such file")
    (tmp_path / "a.wav").touch()
    assert_refused(tmp_path / "a.wav", "empty file")
    assert_refused(write(tmp_path / "a.wav", []), "no samples")
    assert_refused(encode(tmp_path / "a.mp4", None, video=True), "video has no sound")
    os.mkfifo(tmp_path / "pipe.wav")
    assert_refused(tmp_path / "pipe.wav", "not a regular file")


def test_unreadable_file(tmp_path, monkeypatch):
    def deny(*args, **kwargs):  # file modes would not stop root
        raise PermissionError(13, "Permission denied")

    path = write(tmp_path / "a.wav")
    with monkeypatch.context() as patched:
        patched.setattr(os, "open", deny)
        assert_refused(path, "permission denied")


@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "m4a", "txt"])
def test_not_audio(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    path.write_text("Not a sound.\n" * 500)
    assert_refused(path, "not audio")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ffconcat", "ffconcat version 1.0\nfile a.mp3\n"),
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_playlists_are_not_followed(tmp_path, name, text):
    write(tmp_path / "a.mp3")
    (tmp_path / name).write_text(text)
    assert_refused(tmp_path / name, "not audio")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_samples_that_are_not_finite(tmp_path, value):
    assert_refused(write(tmp_path / "a.wav", [0, value], subtype="FLOAT"), "NaN or infinite")


def test_absurd_headers(tmp_path):
    assert_refused(write(tmp_path / "a.wav", rate=1), "1 Hz")
    assert_refused(write(tmp_path / "a.wav", np.zeros(9), rate=10**9), "1000000000 Hz")
    assert_refused(write(tmp_path / "a.wav", np.zeros((9, MAX_CHANNELS + 1))), "65 channels")


@pytest.mark.parametrize("damage", ["cut", "hole"])
@pytest.mark.parametrize("suffix", ["flac", "mp3", "m4a", "webm", "opus"])
def test_damaged_streams(tmp_path, suffix, damage):
    path = encode(tmp_path / f"a.{suffix}", CODECS[suffix], movflags="faststart", page_duration="200000")
    size = path.stat().st_size
    if damage == "cut":
        os.truncate(path, size * 2 // 3)
    else:
        patch(path, size // 2, bytes(size // 4))
    assert_refused(path, "corrupt")


def test_truncated_mp3_of_variable_bit_rate(tmp_path):
    path = write(tmp_path / "a.mp3", np.random.default_rng(0).uniform(-0.5, 0.5, 10 * RATE))
    os.truncate(path, path.stat().st_size // 2)
    assert_refused(path, "of 10.")


def test_find_files(tmp_path):
    for name in ["b.WAV", "a/z.mp4", "c.flac", "._b.wav", ".cache/d.wav", "text/notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_files([tmp_path]) == [tmp_path / name for name in ["a/z.mp4", "b.WAV", "c.flac"]]
    assert find_files([tmp_path], [".TXT"]) == [tmp_path / "text/notes.txt"]
    assert find_files([tmp_path / ".cache"]) == [tmp_path / ".cache/d.wav"]
    kept = [tmp_path / name for name in ["text/notes.txt", "missing.wav", "text", "._b.wav"]]
    assert find_files(kept) == kept


def test_links_to_folders_are_followed_once(tmp_path):
    for name in ["corpus/real/a.wav", "disk/b.wav"]:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    links = {"corpus/alias": "corpus/real", "corpus/far": "disk", "corpus/up": ".", "disk/back": "corpus"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert find_files([tmp_path / "corpus"]) == [tmp_path / "corpus" / n for n in ("far/b.wav", "real/a.wav")]


def test_a_locked_folder_is_not_passed_over(tmp_path, monkeypatch):
    def scan(path, allowed=os.scandir):  # file modes would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return allowed(path)

    (tmp_path / "locked").mkdir()
    write(tmp_path / "a.wav")
    monkeypatch.setattr(os, "scandir", scan)
    assert find_files([tmp_path]) == [tmp_path / "a.wav", tmp_path / "locked"]


def test_plain_wav_needs_no_slow_import(tmp_path):
    script = (
        "import pathlib, sys; from earmark.audio import read; read(pathlib.Path(sys.argv[1]), 16000);"
        "assert not {'av', 'soxr'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, write(tmp_path / "a.wav")], check=True)
