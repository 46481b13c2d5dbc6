"""Three made-up scenes that any network can tell apart, and corpora of them."""

from dataclasses import replace

import numpy as np
import soundfile

RATE = 16000
LABELS = ["hiss", "hum", "whistle"]


def sound(label, seed=0, seconds=1.0):
    rng, time = np.random.default_rng([LABELS.index(label), seed]), np.arange(round(seconds * RATE)) / RATE
    hertz = {"hiss": 0, "hum": 200, "whistle": 2500}[label] * rng.uniform(0.9, 1.1)
    noise = rng.normal(0, 0.003 if hertz else 0.1, len(time))
    return (0.3 * np.sin(2 * np.pi * hertz * time) + noise).astype(np.float32)


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def write_list(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(row) + "\n" for row in [header, *rows]))


def tau(folder):
    """Devices a and b train, and s4 is only scored."""
    parts = {"train": [(place, "ab"[place % 2]) for place in range(5)], "evaluate": [(8, "a"), (9, "s4")]}
    for part, takes in parts.items():
        rows = []
        for number, label in enumerate(LABELS):
            for place, device in takes:
                rows.append((f"audio/{label}-lyon-{number}{place}-1-0-{device}.wav", label))
                write(folder / rows[-1][0], sound(label, place))
        write_list(folder / f"evaluation_setup/fold1_{part}.csv", ["filename", "scene_label"], rows)
    return folder


def tiny(name, **changes):
    """A shipped recipe, with a small picture and few steps."""
    from earmark.scenes.frontend import FrontEnd
    from earmark.scenes.training.recipe import load_recipe

    recipe = load_recipe(name)
    small = {
        "steps": 30,
        "batch": 12,
        "learning_rate": 0.01,
        "front_end": FrontEnd(rate=8000, window=8000, fft=512, hop=512, bands=20),
        "variants": replace(recipe.variants, count=2),
        "augmentation": replace(recipe.augmentation, masked_bands=2, masked_frames=2),
    }
    return replace(recipe, **small | changes)
