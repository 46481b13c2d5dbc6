"""Alarms and harmless beepers in hard conditions, and taps that run for minutes. See docs/model-card.md.

The alarms are synthesised here, apart from training's code, and sound in rooms that training left out.
"""

import argparse
import csv
import json
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

import earmark
from earmark import audio
from earmark.inference.episodes import episodes

RATE = 16000
TIME = np.arange(15 * RATE) / RATE
TRIALS = 4
TAP_SECONDS = 660


def sounder(kind, rng, sweep=0):
    hertz, harmonics = {
        "piezo": (rng.uniform(2900, 3400), {1: 1, 2: 0.1}),
        "bedroom": (520, {number: 1 / number for number in range(1, 15, 2)}),
        "talking": (rng.uniform(380, 430), {number: rng.uniform(0.3, 1) for number in range(2, 15)}),
    }[kind]
    phase = 2 * np.pi * np.cumsum(hertz * (1 + sweep + 0 * TIME)) / RATE
    return sum(gain * np.sin(number * phase) for number, gain in harmonics.items())


def alarms(rng):
    """Yields each alarm's name, its class and its sound."""
    since = TIME + rng.uniform(0, 4)
    for kind in ("piezo", "bedroom", "talking"):
        yield f"T3 {kind}", "smoke_alarm", sounder(kind, rng) * ((since % 1 < 0.5) & (since % 4 < 3))
        yield f"T4 {kind}", "co_alarm", sounder(kind, rng) * ((since % 0.2 < 0.1) & (since % 5.7 < 0.8))
    yield "fast pulses", "smoke_alarm", sounder("piezo", rng) * (since % 0.25 < 0.16)
    yield "sweeps", "smoke_alarm", sounder("piezo", rng, sweep=0.25 * (since * 3 % 1 - 0.5))


def harmless(rng):
    """Yields the same for beepers that are no emergency, at the two pitches of common buzzers."""
    since = TIME - rng.uniform(0, 4)
    for hertz in (2048, 4096):
        tone = np.sin(2 * np.pi * hertz * rng.uniform(0.97, 1.03) * TIME) * (since > 0)
        yield (
            f"microwave {hertz}",
            "appliance_beep",
            tone * ((since % 1 < 0.5) & (since < rng.integers(3, 6))),
        )
        yield f"alarm clock {hertz}", "alarm", tone * ((since % 0.125 < 0.07) & (since % 1 < 0.5))


def at_level(samples, decibels):
    return samples / samples[abs(samples) > 0.01 * abs(samples).max()].std() * 10 ** (decibels / 20)


def clips(corpus, category):
    with (corpus / "meta" / f"{corpus.name}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["fold"] == "4" and row["category"] == category]
    return [corpus / "audio" / row["filename"] for row in rows]


def score_alarms(data, model, sounds):
    rng, right, confused = np.random.default_rng(0), Counter(), Counter()
    rooms = [audio.read(path, RATE) for path in sorted((data / "impulses/rooms").iterdir())[3::4]]
    over = {
        "over speech": clips(data / "speech", "speech"),
        "over music": [*data.glob("wild/audio/jamendo*")],
    }
    wall = butter(1, 600, fs=RATE, output="sos")
    trials = 0
    for _, condition in product(range(TRIALS), ("same room", "next room", *over)):
        for name, label, sound in sounds(rng):
            for _ in range(2 if condition == "next room" else 1):
                sound = fftconvolve(sound, rooms[rng.integers(len(rooms))])[: len(TIME)]
            sound = at_level(sosfilt(wall, sound), -50) if condition == "next room" else at_level(sound, -25)
            if condition in over:  # The other sound is as loud as the alarm.
                other = audio.read(rng.choice(sorted(over[condition])), RATE)
                sound += at_level(np.resize(other, len(TIME)), -25)
            sound += rng.normal(0, 10 ** (-65 / 20), len(TIME))
            found = {event.label for event in earmark.detect(sound, RATE, model=model)}
            trials += 1
            right.update([name, condition, "all"] * (label in found))
            confused.update(found & {"smoke_alarm", "co_alarm", "doorbell", "appliance_beep"} - {label})
    return {"trials": trials, "right": right, "also raised": confused}


def score_taps(data, model, seconds):
    """Loops real taps at two levels, and gives each one's events, episodes and the share that is covered."""
    results, kitchens = [], clips(data / "kitchen20", "water-flowing")
    taps = [*sorted(data.glob("wild/audio/washroom*"))[::10], *kitchens[::4][:3]]
    for path, decibels in product(taps, (-30, -55)):
        sound = at_level(np.resize(audio.read(path, RATE), seconds * RATE), decibels)
        found = earmark.detect(sound, RATE, model=model)
        water = [event for event in found if event.label == "running_water"]
        results.append(
            {
                "tap": f"{path.stem} at {decibels} dBFS",
                "events": len(water),
                "episodes": len(episodes(water)),
                "covered": round(sum(event.offset - event.onset for event in water) / seconds, 2),
                "other seconds": round(sum(e.offset - e.onset for e in found if e not in water)),
            }
        )
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with impulses/, speech/, kitchen20/ and wild/")
    parser.add_argument("--model", default="home")
    parser.add_argument("--tap-seconds", type=int, default=TAP_SECONDS)
    arguments = parser.parse_args()
    model = earmark.load_model(arguments.model)
    for sounds in (alarms, harmless):
        print(json.dumps(score_alarms(arguments.data, model, sounds)))
    print(json.dumps(score_taps(arguments.data, model, arguments.tap_seconds)))
