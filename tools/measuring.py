"""How truly the meter reads recorded waveforms: `python -m tools.measuring`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from micronilm.cli.tables import print_table
from tools.datasets import DATA
from tools.machine_code import Call, record_calls
from tools.workbench import Workbench, sine

CLAMPS = {"100 A": 90.9, "30 A": 30.0}  # amps for each volt
_SMALLEST_W = 50
_PHASE_ERROR_DEG = 3
_CLAMP_PIN, _VOLTAGE_PIN = 34, 35

_PHASES = [{"pin": pin, "phase_deg": 120 * phase} for phase, pin in enumerate((34, 32, 33))]
METERS: dict[str, dict[str, Any]] = {
    "one clamp": {},
    "one clamp and voltage": {"voltage": {"pin": 35}},
    "three phases, solar and voltage": {"clamps": [*_PHASES, {"pin": 36, "solar": True}], "voltage": {"pin": 35}},
}


@dataclass(frozen=True)
class Load:
    """One mains cycle at 60 Hz."""

    label: str
    volts: list[float]
    amps: list[float]

    @property
    def watts(self) -> float:
        return float(np.mean(np.multiply(self.volts, self.amps)))

    @property
    def rms_amps(self) -> float:
        return math.sqrt(np.mean(np.square(self.amps)))


@dataclass(frozen=True)
class Error:
    """Of one 200 ms window, as a share of the truth."""

    label: str
    amps: float
    watts: float


def steady_loads() -> list[Load]:
    with np.load(DATA / "waveforms" / "plaid_cycles.npz") as cycles:
        rows = zip(cycles["label"], cycles["volts"], cycles["amps"], cycles["switch_on"], strict=True)
        loads = [Load(str(label), volts.tolist(), amps.tolist()) for label, volts, amps, inrush in rows if not inrush]
    return [load for load in loads if load.watts > _SMALLEST_W]


def motor() -> Load:
    return Load("power factor 0.6 (made up)", sine(120), sine(5, math.degrees(math.acos(0.6))))


def errors(loads: list[Load], amps_per_volt: float, windows: int, *, calibrate: bool = True) -> Iterator[Error]:
    clamp = {"pin": _CLAMP_PIN, "amps_per_volt": amps_per_volt}
    section = {"volts": 120, "hz": 60, "clamps": [clamp], "voltage": {"pin": _VOLTAGE_PIN}}
    bench = Workbench(section, phase_error_deg=_PHASE_ERROR_DEG)
    if calibrate:
        bench.calibrate()
    for load in loads:
        bench.front.set_cycle(_CLAMP_PIN, load.amps)
        bench.front.set_cycle(_VOLTAGE_PIN, load.volts)
        for _ in range(windows):
            read = bench.measure()
            amps = read.rms(0) / 256_000 * amps_per_volt
            yield Error(load.label, abs(amps / load.rms_amps - 1), abs(read.watts / load.watts - 1))


def window_calls(section: dict[str, Any]) -> list[Call]:
    """The kernel calls of the dearest kind of window: an idle one, whose signals must be told from noise."""
    return record_calls(Workbench(section).measure)


def main() -> None:
    print("Median error of a single window")
    loads = steady_loads()
    groups = {f"all {len(loads)} steady loads": loads}
    groups |= {label: [load for load in loads if load.label == label] for label in sorted({one.label for one in loads})}
    groups[motor().label] = [motor()] * 10
    rows = [[name, *_medians(group, calibrate=True)] for name, group in groups.items()]
    rows.append(["the same, uncalibrated", *_medians([motor()] * 10, calibrate=False)])
    print_table(
        ["load", *(f"{clamp} clamp\n{what}" for clamp in CLAMPS for what in ("RMS current", "real power"))], rows
    )


def _medians(loads: list[Load], calibrate: bool) -> Iterator[str]:
    for amps_per_volt in CLAMPS.values():
        found = list(errors(loads, amps_per_volt, windows=10, calibrate=calibrate))
        yield f"{median(error.amps for error in found):.1%}"
        yield f"{median(error.watts for error in found):.1%}"


if __name__ == "__main__":
    main()
