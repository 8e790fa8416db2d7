"""The console's `waveform` and `calibrate` commands. Loaded only when one is typed."""

import json
import sys

from meter.sampler import CALIBRATION_FILE
from meter.storage import replace
from nilmcore.wattmeter import Wattmeter
from nilmcore.window import TURN, WINDOW_MS
from nilmcore.wiring import CALIBRATION_VERSION, calibrated, inputs_of, rating, read_wiring

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.sampler import Sampler
    from nilmcore.wiring import Input, Wiring

_USAGE = "use: waveform [PIN], or calibrate [probe | reset | set PIN GAIN NOISE_MV PHASE_DEG]"


def command(sampler: "Sampler", words: "list[str]") -> "dict[str, Any]":
    """The reply to one console line. Raises ValueError to refuse it."""
    wiring = read_wiring(sampler.section)
    rest = words[1:]
    if words[0] == "waveform" and len(rest) <= 1:
        return _waveform(sampler, wiring, _place(inputs_of(wiring), rest[0]) if rest else 0)
    if rest == ["probe"]:
        return _probe(sampler, wiring)
    calibration = _stored(wiring)
    if rest == ["reset"]:
        calibration["clamps"] = {}
    elif len(rest) == 5 and rest[0] == "set":
        entry = dict(zip(("gain", "noise_mv", "phase_deg"), map(float, rest[2:])))
        entry["rating"] = rating(wiring, wiring.clamps[_place(wiring.clamps, rest[1])])
        calibration["clamps"][rest[1]] = entry
    elif rest:
        raise ValueError(_USAGE)
    if rest:
        _store(sampler, wiring, calibration)
    return {"measure": sampler.section, "calibration": calibration}


def _place(inputs: "list[Input]", pin: str) -> int:
    pins = [str(one.pin) for one in inputs]
    if pin not in pins:
        raise ValueError("the pin must be one of " + ", ".join(pins))
    return pins.index(pin)


def _waveform(sampler: "Sampler", wiring: "Wiring", which: int) -> "dict[str, Any]":
    window = sampler.window
    millivolts = [0] * window.frames  # sized once: a growing list would need twice the heap
    for frame in range(window.frames):
        millivolts[frame] = window.samples[frame * window.inputs + which]
    return {"pin": inputs_of(wiring)[which].pin, "window_ms": WINDOW_MS, "millivolts": millivolts}


def _probe(sampler: "Sampler", wiring: "Wiring") -> "dict[str, Any]":
    """The last window as the parts' ratings alone would read it."""
    rated = Wattmeter(wiring, sampler.window)
    if rated.input_faults():
        raise ValueError(sampler.problem() or "no window has been measured yet")
    clamps = [
        {
            "amps": rated.milliamps(clamp) / 1000,
            "watts": rated.quarter_watts(clamp, 0) / 4,
            "vars": rated.quarter_watts(clamp, TURN // 4) / 4 if wiring.voltage else 0,
        }
        for clamp in range(len(wiring.clamps))
    ]
    return {"volts": rated.decivolts() / 10, "clamps": clamps}


def _stored(wiring: "Wiring") -> "dict[str, Any]":
    try:
        with open(CALIBRATION_FILE) as stream:
            calibration: dict[str, Any] = json.load(stream)
        calibrated(wiring, calibration)
        return calibration
    except (OSError, ValueError):
        return {"version": CALIBRATION_VERSION, "clamps": {}}


def _store(sampler: "Sampler", wiring: "Wiring", calibration: "dict[str, Any]") -> None:
    measured = calibrated(wiring, calibration)
    try:
        replace(CALIBRATION_FILE, json.dumps(calibration).encode())
    except OSError:
        raise ValueError("cannot save the calibration: the flash may be full")
    sampler.rewire(measured)
    sampler.calibration_damaged = False
