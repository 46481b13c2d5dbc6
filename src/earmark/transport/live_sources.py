"""Code shared by microphones and network streams: reconnecting, mixing down and resampling."""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np

from earmark.audio.convert import MAX_RATE, MIN_RATE, Samples, mix_down, resample
from earmark.common.errors import EarmarkError, printable
from earmark.transport.outage import Outage, Unreachable
from earmark.transport.read_ahead import read_ahead

STALL_SECONDS = 15.0  # This is longer than a segment of a streaming playlist.
STEADY_SECONDS = 1.0  # A source that drops sooner than this is retried less and less often.
LOGIN_PAUSE_SECONDS = 300.0  # Cameras lock an account after a few wrong logins in quick succession.


class Piece(NamedTuple):
    """Some of a source's sound. The rate and the channels stay the same throughout a connection."""

    pcm: Samples  # (frames, channels)
    rate: int


Pieces = Generator[Piece, None, None]


class BadSourceError(Unreachable):
    """The source's name or login seems wrong."""


class LoginRefusedError(BadSourceError):
    def __init__(self) -> None:
        super().__init__("the login was refused (401); check the user name and password")


def keep_hearing(
    connect: Callable[[], Pieces],
    rate: int,
    hear: Callable[[Iterable[Samples]], None],
    outage: Outage,
    stopping: threading.Event,
    *,
    patient: bool = False,
) -> None:
    """Call `hear` with each unbroken stretch of sound, and reconnect after faults, until the source ends.

    A wrong name or login raises EarmarkError, unless the source has worked before or `patient` is set.
    """
    fault = None

    def stretch() -> Iterator[list[Piece]]:
        nonlocal patient, fault
        fault, began = None, time.monotonic()
        try:
            for pieces in read_ahead(connect(), stopping):
                patient = True
                if time.monotonic() - began > STEADY_SECONDS:
                    outage.over()
                yield pieces
        except Unreachable as error:  # The error is caught here, so that `hear` can finish its last window.
            fault = error

    while True:
        with closing(_mono(stretch(), rate)) as blocks:
            hear(blocks)
        if not fault:
            return
        if isinstance(fault, BadSourceError) and not patient:
            raise EarmarkError(printable(f"{outage.name}: {fault}"))
        pause = outage.failed(fault)
        if stopping.wait(LOGIN_PAUSE_SECONDS if isinstance(fault, LoginRefusedError) else pause):
            return


def stalled() -> Unreachable:
    return Unreachable(f"no sound for {STALL_SECONDS:g} s")


def checked_rate(rate: int) -> int:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise BadSourceError(f"its sample rate of {rate} Hz is outside {MIN_RATE} to {MAX_RATE} Hz")
    return rate


def _mono(batches: Iterator[list[Piece]], rate: int) -> Generator[Samples, None, None]:
    if not (first := next(batches, None)):
        return
    joined = (np.concatenate([piece.pcm for piece in batch]) for batch in chain([first], batches))
    blocks = mix_down((np.nan_to_num(pcm).clip(-16, 16) for pcm in joined if len(pcm)), first[0].pcm.shape[1])
    yield from blocks if first[0].rate == rate else resample(blocks, first[0].rate, rate)
