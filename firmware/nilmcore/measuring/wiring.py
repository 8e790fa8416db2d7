"""What is connected to the ADC: the "measure" settings and a calibration, checked. Needed only at start-up."""

import sys
from collections import namedtuple

from nilmcore.measuring.window import TURN, WIDEST_SPAN_MV, Window

if sys.implementation.name != "micropython":
    from typing import Any

    # Plain tuples, since they outlive this module: (low mV, high mV, nominal decivolts, decivolt gain or 0), the
    # solar clamp's place or -1, and for each clamp (quarter-watt gain, lag in parts of a TURN, noise as a variance).
    Scales = tuple[tuple[int, int, int, int], int, list[tuple[int, int, int]]]


# `ratio` is amps or mains volts for each volt at the pin. `phase_deg` is how far a clamp's signal lags the
# voltage input's when the load is a plain heater.
Input = namedtuple("Input", ("pin", "ratio", "phase_deg", "noise_mv", "solar"))
Wiring = namedtuple("Wiring", ("volts", "hz", "low_mv", "high_mv", "clamps", "voltage"))

CALIBRATION_VERSION = 1
_UNIT_GAIN = 1 << 24  # for `window.times`
_CLAMP_AMPS_PER_VOLT = 90.9  # an SCT-013-000 (100 A : 50 mA) into 22 ohms
_DIVIDER_VOLTS = 0.69  # an unloaded 9 V adapter (11 V) through 15 k and 1 k


def read_wiring(section: "Any") -> Wiring:
    """The wiring as its parts are rated. Raises ValueError."""
    _require(isinstance(section, dict), "the measuring settings must be a table")
    volts = _number(section, "volts", 230, 90, 280)
    hz = section.get("hz", 50)
    _require(isinstance(hz, int) and hz in (50, 60), "hz must be 50 or 60")
    span = section.get("range_mv", [150, 2450])
    _require(_is_list_of(span, int) and len(span) == 2 and 0 <= span[0] < span[1] <= WIDEST_SPAN_MV, "bad range_mv")
    entries = section.get("clamps", [{"pin": 34}])
    _require(_is_list_of(entries, dict), "clamps must be a list of tables")
    clamps = [_input(entry, "amps_per_volt", _CLAMP_AMPS_PER_VOLT, 1, 500) for entry in entries]
    voltage = None
    if "voltage" in section:
        _require(isinstance(section["voltage"], dict), "voltage must be a table")
        voltage = _input(section["voltage"], "volts_per_volt", round(volts / _DIVIDER_VOLTS), 50, 1000)
    wiring = Wiring(volts, hz, span[0], span[1], clamps, voltage)
    solar = sum(clamp.solar for clamp in clamps)
    _require(1 <= len(clamps) - solar <= 3 and solar <= 1, "use one to three mains clamps, and at most one for solar")
    _require(voltage or not solar, "solar needs the voltage input: a clamp alone cannot tell import from export")
    _require(len({one.pin for one in inputs_of(wiring)}) == len(inputs_of(wiring)), "each input needs its own pin")
    return wiring


def inputs_of(wiring: Wiring) -> "list[Input]":
    """In the order of a frame: the clamps, then the voltage."""
    return list(wiring.clamps) + ([wiring.voltage] if wiring.voltage else [])


def scales_of(wiring: Wiring) -> "Scales":
    """The wattmeter's integers, worked out once so that no reading needs a float."""
    volts_per_volt = wiring.voltage.ratio if wiring.voltage else 0
    # From a clamp of 1 A/V: for each 1/64 mV^2 of covariance, or else for each 1/256 mV of RMS.
    quarter_watts = volts_per_volt / 16e6 or wiring.volts / 64e3
    clamps = [
        (
            round(clamp.ratio * quarter_watts * _UNIT_GAIN),
            round(((clamp.phase_deg + 180) % 360 - 180) * TURN / 360),
            round(clamp.noise_mv**2 * 64),
        )
        for clamp in wiring.clamps
    ]
    solar = [clamp.solar for clamp in wiring.clamps]
    shared = wiring.low_mv, wiring.high_mv, round(wiring.volts * 10), round(volts_per_volt / 25600 * _UNIT_GAIN)
    return shared, solar.index(True) if True in solar else -1, clamps


def window_for(wiring: Wiring) -> Window:
    return Window(len(inputs_of(wiring)), wiring.hz)


def rating(wiring: Wiring, clamp: Input) -> int:
    """The ratios that a clamp's gain corrects. If the settings change them, its calibration no longer applies."""
    return int(round(clamp.ratio * (wiring.voltage.ratio if wiring.voltage else wiring.volts)))


def calibrated(wiring: Wiring, calibration: "Any") -> Wiring:
    """The wiring as it was measured. Raises ValueError."""
    _require(isinstance(calibration, dict) and calibration.get("version") == CALIBRATION_VERSION, "unknown format")
    entries = calibration.get("clamps")
    _require(isinstance(entries, dict) and _is_list_of(list(entries.values()), dict), "bad clamps")
    clamps = []
    for clamp in wiring.clamps:
        entry = entries.get(str(clamp.pin), {})
        rated = rating(wiring, clamp)  # the chip's 32-bit floats and the host's may round a half differently
        clamps.append(_corrected(clamp, entry) if entry.get("rating") in (rated - 1, rated, rated + 1) else clamp)
    return Wiring(wiring.volts, wiring.hz, wiring.low_mv, wiring.high_mv, clamps, wiring.voltage)


def _corrected(clamp: Input, entry: "Any") -> Input:
    ratio = clamp.ratio * _number(entry, "gain", 1, 0.5, 2)
    phase_deg = _number(entry, "phase_deg", clamp.phase_deg, -360, 360)
    return Input(clamp.pin, ratio, phase_deg, _number(entry, "noise_mv", 0, 0, 50), clamp.solar)


def _input(entry: "Any", ratio_key: str, ratio: float, least: int, most: int) -> Input:
    pin, solar = entry.get("pin"), entry.get("solar", False)
    _require(type(pin) is int and 0 <= pin < 64, "pin must be a GPIO number")
    _require(type(solar) is bool, "solar must be true or false")
    ratio = _number(entry, ratio_key, ratio, least, most)
    return Input(pin, ratio, _number(entry, "phase_deg", 0, -360, 360), 0, solar)


def _number(table: "Any", key: str, default: float, least: float, most: float) -> float:
    value: float = table.get(key, default)
    _require(type(value) in (int, float) and least <= value <= most, f"{key} must be a number from {least} to {most}")
    return value


def _is_list_of(items: object, kind: type) -> bool:
    return isinstance(items, list) and all(isinstance(item, kind) for item in items)


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
