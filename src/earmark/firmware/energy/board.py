"""What a board draws. The defaults are SEDAC's Table 1: an Arduino Nano 33 BLE with a VM1010 microphone."""

from dataclasses import dataclass

Millijoules = float


@dataclass(frozen=True)
class Board:
    volts: float = 3.3
    clock_mhz: float = 64.0
    cycles_per_instruction: float = 1.5
    compute_ma: float = 4.13
    sampling_8k_ma: float = 0.82
    sampling_16k_ma: float = 1.98  # implied by the paper's totals for 10 s
    radio_ma: float = 8.77
    radio_bytes_per_second: float = 40000.0
    standby_ua: float = 40.0

    def sampling_mj(self, seconds: float, rate: int) -> Millijoules:
        """Above 8 kHz, on the line through the two measured rates."""
        slope = (self.sampling_16k_ma - self.sampling_8k_ma) / 8000
        return self.volts * (self.sampling_8k_ma + slope * max(0, rate - 8000)) * seconds

    def compute_mj(self, instructions: float) -> Millijoules:
        seconds = instructions * self.cycles_per_instruction / (self.clock_mhz * 1e6)
        return self.volts * self.compute_ma * seconds

    def radio_mj(self, air_bytes: float) -> Millijoules:
        return self.volts * self.radio_ma * air_bytes / self.radio_bytes_per_second

    def window_mj(self, *, instructions: float, air_bytes: float, rate: int, seconds: float) -> Millijoules:
        """What the paper counts for one window: sampling all of it, computing and sending."""
        return self.sampling_mj(seconds, rate) + self.compute_mj(instructions) + self.radio_mj(air_bytes)
