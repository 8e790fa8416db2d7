"""Decodes the mains with a compiled model."""

import sys
from array import array

from metering.engine import Engine
from metering.notices import notice
from nilmcore.model.always_on import track_always_on
from nilmcore.model.watch import WATCH_FIELDS, watch_parts
from nilmcore.periods import share_out

if sys.implementation.name != "micropython":
    from collections.abc import Sequence

    from nilmcore.model.decoder import Decoder


class ModelEngine(Engine):
    mode = "model"
    problem = ""  # how the home has changed since the model was compiled
    advice = "run `micronilm compile` on the readings since then"

    def __init__(self, decoder: "Decoder") -> None:
        super().__init__(decoder.names + ["always_on", "other"])
        self.decoder, self.run_rules = decoder, decoder.run_rules
        self.parts, self.appliances = self.watts, len(decoder.names)
        self.period_s, self.delay_s = decoder.period_s, decoder.delay * decoder.period_s
        self._day_ended, self.delayed_w = False, -1  # set here, since an object's new attribute allocates
        self._watch = array("I", [0] * (1 + WATCH_FIELDS * (self.appliances + 1)))

    def step(self, mean_w: int, minute_of_day: int) -> "Sequence[int] | None":
        return self._answer() if self.decoder.step(mean_w, minute_of_day) else None

    def drain(self) -> "Sequence[int] | None":
        if self.decoder.drain():
            return self._answer()
        share_out(self.watts, len(self.watts), 0, self.watts)
        self.delayed_w = -1
        return None

    def save(self) -> None:
        if self._day_ended:  # put off until now, since words take memory and a step may not
            self.problem, self._day_ended = notice(self._watch, self.decoder.names, self.advice), False

    def _answer(self) -> "Sequence[int]":
        decoder, parts, count = self.decoder, self.parts, self.appliances
        if self.delay_s:
            self.delayed_w = decoder.mains
        left_w = share_out(decoder.watts, count, decoder.mains, parts)
        parts[-2] = track_always_on(decoder.always_on, decoder.mains, left_w)
        parts[-1] = left_w - parts[-2]
        if decoder.limits and watch_parts(self._watch, decoder.limits, parts, count, parts[-1], self.period_s):
            self._day_ended = True
        return parts
