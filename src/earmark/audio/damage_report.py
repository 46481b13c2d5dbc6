"""Keeps account of the sound that a damaged file has lost, and says it in one line."""

from dataclasses import dataclass, field

SLACK_SECONDS = 0.2  # a stated length may include the encoder's delay and padding


@dataclass
class Damage:
    """The sound that is missing from one file. It is false if the file is whole."""

    holes: list[tuple[float, float]] = field(default_factory=list)  # Each is a start and an end, in seconds.
    ending: str = ""

    def add_hole(self, start: float, seconds: float) -> None:
        self.holes.append((start, start + seconds))

    def check_length(self, decoded: float, stated: float) -> None:
        if decoded < stated - SLACK_SECONDS:
            self.ending = f"holds only {decoded:.1f} s of {stated:.1f} s"

    def __bool__(self) -> bool:
        return bool(self.holes or self.ending)

    def __str__(self) -> str:
        faults = [self.ending] if self.ending else []
        if self.holes:
            where = f"in {len(self.holes)} places, the first at" if self.holes[1:] else "at"
            lost = sum(end - start for start, end in self.holes)
            faults.insert(0, f"{lost:.2f} s cannot be decoded {where} {self.holes[0][0]:.1f} s")
        return "truncated or corrupt: " + "; ".join(faults)
