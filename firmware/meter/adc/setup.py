"""Builds the sampler from the settings and the hardware."""

import json
import sys
import time

from machine import ADC, Pin

from meter.adc.capture import Capture
from meter.adc.sampler import CALIBRATION_FILE, CLIPPING_FILE, Sampler
from nilmcore.measuring.wiring import calibrated, inputs_of, read_wiring, scales_of, window_for

if sys.implementation.name != "micropython":
    from typing import Any


def start(section: "dict[str, Any]") -> Sampler:
    """The sampler for the "measure" settings, on the real ADC. Raises ValueError if they are bad."""
    wiring = read_wiring(section)
    adcs = [ADC(Pin(one.pin), atten=ADC.ATTN_11DB) for one in inputs_of(wiring)]
    sampler = Sampler(section, scales_of(wiring), window_for(wiring), Capture(adcs, time, wiring.hz))
    try:
        with open(CALIBRATION_FILE) as stream:
            sampler.rescale(scales_of(calibrated(wiring, json.load(stream))))
    except OSError:
        pass  # never calibrated
    except ValueError:
        sampler.calibration_damaged = True
    try:
        with open(CLIPPING_FILE) as stream:
            sampler.clipped_s = sampler.saved_clipped_s = int(json.load(stream)["seconds"])
    except (OSError, ValueError, TypeError, KeyError, OverflowError):
        pass  # never clipped
    return sampler
