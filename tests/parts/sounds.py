"""Folders of made-up sounds, laid out as users lay theirs out."""

import numpy as np
import soundfile

RATE = 16000


def hiss(seconds, seed):
    return np.random.default_rng(seed).normal(0, 0.002, round(seconds * RATE))


def warble(seed, seconds=1.0, hertz=500):
    time = np.arange(round(seconds * RATE)) / RATE
    pitch = hertz * (1 + seed % 7 / 50) * (1 + 0.3 * np.sin(2 * np.pi * 9 * time))
    return 0.2 * np.sin(2 * np.pi * pitch.cumsum() / RATE)


def clip(seed, hertz=500):
    """Two seconds, with the sound from 0.5 to 1.5."""
    return hiss(2, seed) + np.pad(warble(seed, hertz=hertz), RATE // 2)


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def class_folders(folder, counts):
    for number, (label, count) in enumerate(counts.items()):
        for take in range(count):
            write(folder / label / f"{take}.wav", clip(100 * number + take, hertz=500 * (number + 1)))
    return folder


def label_track(path, seed, events, seconds=12):
    """`events` are (onset, offset, label), and `path` is the audio's."""
    samples = hiss(seconds, seed)
    for onset, offset, _ in events:
        sound = warble(seed, offset - onset)
        samples[round(onset * RATE) :][: len(sound)] += sound
    write(path, samples)
    path.with_suffix(".txt").write_text("".join(f"{a:f}\t{b:f}\t{label}\n" for a, b, label in events))
