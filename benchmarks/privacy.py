"""How many words Whisper recovers from packets. It needs `earmark[privacy]`. docs/privacy.md has the table."""

import argparse
import csv
import json
from itertools import chain, cycle
from pathlib import Path

import jiwer
import numpy as np
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from earmark import Detector, Sensor, audio, load_model
from earmark.features import FULL_SCALE, UNITS_PER_DB, LogMel
from earmark.gateway.resynthesis import from_decibels, resynthesise
from earmark.gateway.speech import blur, may_hold_words
from earmark.sensor.packet import Kind

MODEL = load_model()
SETTINGS = MODEL.manifest.sensor
MAX_TOKENS = 48  # more than 8 s of speech takes; on noise Whisper would go on for hundreds
ECHO_SECONDS, BACKGROUND_DB = 0.4, -15
BATCH = 10


def uncompressed(samples):
    frames = LogMel(SETTINGS)(
        np.pad(samples, (0, -len(samples) % SETTINGS.window)).reshape(-1, SETTINGS.window)
    )
    return from_decibels((frames - FULL_SCALE) / UNITS_PER_DB, SETTINGS)[: len(samples)]


def heard(samples):
    """Each sound packet, and whether a gateway would blur it."""
    windows = Detector().score(chain.from_iterable(Sensor().stream([samples])))
    return [
        (packet, may_hold_words(scores, MODEL)) for packet, scores in windows if packet.kind == Kind.SOUND
    ]


def as_sent(samples):
    return resynthesise([packet for packet, _ in heard(samples)], SETTINGS)


def as_stored(samples):
    return resynthesise(
        [blur(packet, SETTINGS) if words else packet for packet, words in heard(samples)], SETTINGS
    )


def in_a_room(samples, background, rng):
    """With as much echo as direct sound."""
    time = np.arange(ECHO_SECONDS * SETTINGS.rate) / SETTINGS.rate
    echo = rng.normal(size=len(time)) * 10 ** (-3 * time / ECHO_SECONDS)
    echoed = samples + np.convolve(samples, echo / np.linalg.norm(echo))[: len(samples)]
    background = np.resize(background, len(samples))
    mixed = echoed / echoed.std() + 10 ** (BACKGROUND_DB / 20) * background / background.std()
    return (0.02 * mixed).astype(np.float32)


def transcribe(name, conditions, cache):
    """By condition, a transcript of each utterance. What `cache` holds is not done again."""
    processor = WhisperProcessor.from_pretrained(name)
    whisper = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.bfloat16)
    done = json.loads(cache.read_text()) if cache.exists() else {}
    for condition, (process, utterances) in conditions.items():
        texts = done.setdefault(condition, [])
        while batch := [process(samples) for samples in utterances[len(texts) :][:BATCH]]:
            features = processor(batch, sampling_rate=SETTINGS.rate, return_tensors="pt").input_features
            tokens = whisper.generate(features.bfloat16(), language="en", max_new_tokens=MAX_TOKENS)
            texts += map(
                processor.tokenizer.normalize, processor.batch_decode(tokens, skip_special_tokens=True)
            )
            cache.write_text(json.dumps(done))
    return {
        condition: done[condition][: len(utterances)] for condition, (_, utterances) in conditions.items()
    }


def score(references, texts):
    """Chance is what is "recovered" when transcripts are paired with every other utterance."""
    words = sum(len(reference.split()) for reference in references)
    pairings = [jiwer.process_words(references, texts[shift:] + texts[:shift]) for shift in range(len(texts))]
    return {
        "word_error_rate": round(pairings[0].wer, 3),
        "words_recovered": round(pairings[0].hits / words, 3),
        "by_chance": round(np.mean([each.hits for each in pairings[1:]]) / words, 3),
    }


def blurred_share(sounds):
    return round(np.mean([words for samples in sounds for _, words in heard(samples)]), 3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a corpus of utterances, with audio/ and meta/")
    parser.add_argument("backgrounds", type=Path, help="a folder of sounds with no speech")
    parser.add_argument("--fold", default="4", help="one that the model never heard")
    parser.add_argument("--whisper", default="openai/whisper-base")
    parser.add_argument(
        "--cache", type=Path, default=Path("build/privacy.json"), help="delete it to start again"
    )
    arguments = parser.parse_args()
    logging.set_verbosity_error()
    arguments.cache.parent.mkdir(parents=True, exist_ok=True)

    table = next(arguments.speech.glob("meta/*.csv")).read_text().splitlines()
    names = [row["filename"] for row in csv.DictReader(table) if row["fold"] == arguments.fold]
    close = [audio.read(arguments.speech / "audio" / name, SETTINGS.rate) for name in names]
    backgrounds, rng = cycle(audio.find_files([arguments.backgrounds])), np.random.default_rng(0)
    far = [in_a_room(samples, audio.read(next(backgrounds), SETTINGS.rate), rng) for samples in close]
    conditions = {
        "original": (np.asarray, close),
        "as_stored": (as_stored, close),
        "as_sent": (as_sent, close),
        "uncompressed": (uncompressed, close),
        "room_as_stored": (as_stored, far),
        "room_as_sent": (as_sent, far),
    }
    transcripts = transcribe(arguments.whisper, conditions, arguments.cache)
    references = transcripts.pop("original")
    report = {
        "whisper": arguments.whisper,
        "utterances": len(references),
        "words": sum(len(reference.split()) for reference in references),
        "packets_blurred": {"close": blurred_share(close), "room": blurred_share(far)},
        **{condition: score(references, texts) for condition, texts in transcripts.items()},
    }
    (Path(__file__).parent / "results/privacy.json").write_text(json.dumps(report, indent=1) + "\n")
    print(json.dumps(report, indent=1))
