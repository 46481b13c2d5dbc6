"""What a corpus holds, in figures."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from earmark.data.checking import Checked
from earmark.data.layouts import Recording


class Amount(NamedTuple):
    files: int
    sources: int
    seconds: float  # of the whole files


def by_class(checked: Checked) -> dict[str, Amount]:
    return _amounts(checked, lambda recording: recording.tags or ())


def by_part(checked: Checked) -> dict[str, Amount]:
    return _amounts(checked, lambda recording: [_part(recording)])


def _part(recording: Recording) -> str:
    side = recording.part if recording.fold is None else f"fold {recording.fold}"
    kind = "unlabelled" if recording.tags is None else "tagged" if recording.events is None else "timed"
    return f"{side}, {kind}"


def _amounts(checked: Checked, keys: Callable[[Recording], Iterable[str]]) -> dict[str, Amount]:
    groups = defaultdict(list)
    for recording in checked.corpus.recordings:
        for key in keys(recording):
            groups[key].append(recording)
    return {
        key: Amount(len(own), len({r.source for r in own}), sum(checked.seconds[r.path] for r in own))
        for key, own in sorted(groups.items())
    }
