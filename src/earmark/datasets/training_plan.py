"""Decides whether a training run mixes each recording, takes excerpts of it, holds it back or skips it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earmark.common.errors import EarmarkError, error_context
from earmark.common.parsing import require
from earmark.common.text import normalise_label
from earmark.datasets.checking import check, skipped
from earmark.datasets.clips import SoundSettings, require_categories, wanted
from earmark.datasets.labels import BACKGROUNDS, DISTRACTORS
from earmark.datasets.layouts import Corpus, CorpusFile, read_corpora, read_corpus, split, together
from earmark.datasets.layouts.folders import audio_in
from earmark.datasets.layouts.sources import with_sources

ROOM = "recorded:background"  # the category of --background
ROOM_HELD_BACK = 0.6
MAX_CLIP_HOURS = 12
MAX_CLASSES = 200


@dataclass(frozen=True)
class Plan:
    sounds: SoundSettings  # with its classes filled in
    clips: list[tuple[str, Path]]  # the category and path of each clip
    recordings: list[CorpusFile]  # with strong labels, weak ones or none
    held: list[CorpusFile]
    notes: list[str]


def plan(
    folders: Sequence[Path],
    sounds: SoundSettings,
    *,
    validation: Path | None = None,
    background: Path | None = None,
    held_back: float = 0,
    unlabelled: bool = False,
    seed: int = 0,
) -> Plan:
    """Plan a training run.

    It validates on `validation`, or on the corpus's own validation part, or else on the share `held_back` of
    each class.
    """
    corpora = [_asked_for(corpus, sounds) for corpus in read_corpora(folders)]
    corpora += [_validation(validation, corpora, sounds)] if validation else []
    room = _room(background) if background else []
    whole = together([*corpora, Corpus(background or Path(), "audacity", room)])
    useful = [r for r in whole.recordings if r.part != "eval" and (unlabelled or r.tags is not None)]
    unheard = [*whole.missing, *(r for r in whole.recordings if r.part == "eval")]
    corpus, seconds = check(replace(whole, recordings=useful, missing=unheard))
    notes, where, in_room = skipped(corpus), ", ".join(map(str, folders)), {r.path for r in room}
    if not unlabelled and (count := sum(r.tags is None for r in whole.recordings)):
        notes.append(f"skipped, unlabelled: {count} recordings; [loss] barlow or consistency would use them")
    usable = [r for r in corpus.for_training() if r.path not in in_room]
    if not sounds.classes:
        with error_context(where, ValueError):
            sounds = _classes_of(usable, sounds, notes)
    require_categories(usable, sounds, folders)

    held = [r for r in corpus.recordings if r.part == "validation" and r.tags is not None]
    # DESED has a synthetic validation part too.
    held = [r for r in held if r.table and r.table.stem.lower() == "validation"] or held
    if held_back and not (held or validation):
        timed = [r for r in usable if r.events is not None or r.is_clip]
        held = split(timed or [r for r in usable if r.tags is not None], held_back, seed=seed)[1]
        sources = {recording.source for recording in held}
        usable = [recording for recording in usable if recording.source not in sources]
    clips = [(tag, r.path) for r in usable if r.is_clip for tag in r.tags or ()]
    if sum(seconds[path] for tag, path in clips if tag not in sounds.backgrounds) > MAX_CLIP_HOURS * 3600:
        raise EarmarkError(
            f"{where}: more than {MAX_CLIP_HOURS} hours of clips, which are all held in memory"
        )
    if background:
        if not (room := [r for r in corpus.recordings if r.path in in_room]):
            raise EarmarkError(f"{background}: holds no audio that can be read")
        heard, unheard = split(room, ROOM_HELD_BACK, seed=seed)
        held += [replace(r, events=None, tags=(ROOM,)) for r in unheard or heard]
        clips += [(ROOM, r.path) for r in heard if unheard]
        sounds = replace(sounds, backgrounds=(*sounds.backgrounds, ROOM))
    return Plan(sounds, clips, [r for r in usable if not r.is_clip], held, notes)


def _asked_for(corpus: Corpus, sounds: SoundSettings) -> Corpus:
    """Drop the folds and clips that the recipe does not use, along with their problems."""
    named = set(sounds.categories)
    recordings, missing = (
        [r for r in wanted(listed, sounds) if not (sounds.classes and r.is_clip) or named & {*(r.tags or ())}]
        for listed in (corpus.recordings, corpus.missing)
    )
    unwanted = {r.path for r in corpus.missing} - {r.path for r in missing}
    problems = [problem for problem in corpus.problems if problem.path not in unwanted]
    return replace(corpus, recordings=recordings, missing=missing, problems=problems)


def _validation(folder: Path, others: Sequence[Corpus], sounds: SoundSettings) -> Corpus:
    """Read a validation corpus: its validation part if it has one, or else all of it.

    Sources that are only file names get the folder as a prefix, so that equal names in two corpora do not
    look like a leak.
    """
    corpus = read_corpus(folder)
    own = [r for r in corpus.recordings if r.part == "validation"] or corpus.recordings
    known = [*sounds.classes, *sounds.categories, *(label for other in others for label in other.labels)]
    if {*map(normalise_label, known)}.isdisjoint(map(normalise_label, corpus.labels)):
        raise EarmarkError(f"{folder}: its labels name none of the classes")
    apart = (
        replace(
            r,
            part="validation",
            source=r.source if r.table and r.source != r.name else f"{folder}/{r.source}",
        )
        for r in own
    )
    return replace(corpus, recordings=list(apart), missing=[])


def _room(folder: Path) -> list[CorpusFile]:
    with error_context(folder):
        folder.stat()
    paths = audio_in(folder) if folder.is_dir() else [folder]
    return with_sources([CorpusFile(path, str(path), str(path), events=()) for path in paths])


def _classes_of(recordings: Sequence[CorpusFile], sounds: SoundSettings, notes: list[str]) -> SoundSettings:
    """Make a class of each label that the recipe does not mention.

    Labels such as `background` and `other` become backgrounds and distractors instead.
    """
    labels = sorted({tag for recording in recordings for tag in recording.tags or ()} - {*sounds.categories})
    of_clips = {tag for recording in recordings if recording.is_clip for tag in recording.tags or ()}
    backgrounds = [label for label in labels if label in of_clips and normalise_label(label) in BACKGROUNDS]
    distractors = [label for label in labels if normalise_label(label) in DISTRACTORS]
    classes = {label: (label,) for label in labels if label not in backgrounds + distractors}
    if not classes:
        raise ValueError(f"holds no labelled sound to learn{f' ({notes[0]})' if notes else ''}")
    require(
        len(classes) <= MAX_CLASSES, f"has {len(classes)} labels, and a model at most {MAX_CLASSES} classes"
    )
    notes += [f"{label!r} is no class: its sounds must raise no event" for label in backgrounds + distractors]
    return replace(
        sounds,
        classes=dict(classes),
        backgrounds=(*sounds.backgrounds, *backgrounds),
        distractors=(*sounds.distractors, *distractors),
    )
