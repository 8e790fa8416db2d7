"""The house's watts from the ADC: a capture, a wattmeter and the stored calibration."""

import json
import sys

from meter import flash
from meter.adc.advice import advice
from nilmcore.measuring.wattmeter import UNREADABLE, Wattmeter

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.adc.capture import Capture
    from nilmcore._host import const
    from nilmcore.measuring.window import Window
    from nilmcore.measuring.wiring import Scales

CALIBRATION_FILE = "calibration.json"
CLIPPING_FILE = "clipping.json"
CLIPPING_VERSION = const(1)
_ODD_EXPORT_W = const(50)
_HARMLESS_CLIPPING_S = const(60)  # motors clip as they start


class Sampler(Wattmeter):
    def __init__(self, section: "dict[str, Any]", scales: "Scales", window: "Window", capture: "Capture") -> None:
        super().__init__(scales, window)
        self.section_json = json.dumps(section)  # for `calibrate`; text takes far less heap than its tables
        self.calibration_damaged = False
        self.clipped_s = self.saved_clipped_s = 0
        self._capture = capture
        self._worded = (0, False, False, 0), ""

    def measure(self) -> None:
        try:
            self.read(self._capture.fill(self.window.samples))
        except OSError:
            self.read(0)
            self.faults = UNREADABLE
        if self.clipped and not self.faults:
            self.clipped_s += 1

    def save(self) -> None:
        if self.clipped_s != self.saved_clipped_s:
            try:
                flash.replace(CLIPPING_FILE, b'{"version":%d,"seconds":%d}' % (CLIPPING_VERSION, self.clipped_s))
                self.saved_clipped_s = self.clipped_s
            except OSError:
                pass  # the next save tries again

    def problem(self) -> str:
        exporting = self.export_w > _ODD_EXPORT_W and not self.has_solar
        clipped_s = self.clipped_s if self.clipped or self.clipped_s >= _HARMLESS_CLIPPING_S else 0
        state = self.faults, exporting, self.calibration_damaged, clipped_s
        if state != self._worded[0]:
            self._worded = state, advice(*state)
        return self._worded[1]
