"""The console's `calibrate` command."""

import json
import sys

from meter.adc.sampler import CALIBRATION_FILE
from meter.flash import replace
from nilmcore.measuring.wattmeter import Wattmeter
from nilmcore.measuring.window import TURN
from nilmcore.measuring.wiring import CALIBRATION_VERSION, calibrated, rating, read_wiring, scales_of

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.adc.sampler import Sampler
    from nilmcore.measuring.wiring import Input, Wiring


_USAGE = "use: calibrate [probe | reset | set PIN GAIN NOISE_MV PHASE_DEG]"


def command(sampler: "Sampler", words: "list[str]") -> "dict[str, Any]":
    """The reply to one console line. Raises ValueError to refuse it."""
    rest = words[1:]
    section = json.loads(sampler.section_json)
    wiring = read_wiring(section)
    if rest == ["probe"]:
        return _probe(sampler, wiring)
    calibration = _stored(wiring)
    if rest == ["reset"]:
        calibration["clamps"] = {}
    elif len(rest) == 5 and rest[0] == "set":
        entry = dict(zip(("gain", "noise_mv", "phase_deg"), map(float, rest[2:])))
        entry["rating"] = rating(wiring, _clamp_on(wiring, rest[1]))
        calibration["clamps"][rest[1]] = entry
    elif rest:
        raise ValueError(_USAGE)
    if rest:
        _store(sampler, wiring, calibration)
    return {"measure": section, "calibration": calibration}


def _clamp_on(wiring: "Wiring", pin: str) -> "Input":
    for clamp in wiring.clamps:
        if str(clamp.pin) == pin:
            return clamp  # type: ignore[no-any-return]
    raise ValueError("no clamp is on that pin")


def _probe(sampler: "Sampler", wiring: "Wiring") -> "dict[str, Any]":
    """The last window as the parts' ratings alone would read it."""
    rated = Wattmeter(scales_of(wiring), sampler.window)
    if rated.input_faults() or rated.clipped:
        raise ValueError(sampler.problem() or "no window has been measured yet")
    clamps = [
        {
            "amps": rated.rms(clamp) * wiring.clamps[clamp].ratio / 256_000,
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
    scales = scales_of(calibrated(wiring, calibration))
    try:
        replace(CALIBRATION_FILE, json.dumps(calibration).encode())
    except OSError:
        raise ValueError("cannot save the calibration: the flash may be full")
    sampler.rescale(scales)
    sampler.calibration_damaged, sampler.clipped_s = False, 0
    sampler.save()
