"""The console's `help`, `decoder` and `waveform`, which a person types."""

import sys

from nilmcore.measuring.window import WINDOW_MS

if sys.implementation.name != "micropython":
    from typing import Any

    from metering.books import Metering
    from nilmcore.measuring.window import Window


USAGE = (
    "status | reading | decoder | waveform [N] | selftest | save | quiet on/off | time [UNIX] | calibrate ... | "
    "finds | name FIND [NAME] | forget FIND | listen [NAME or -] | rename APPLIANCE -> NAME | history [PLACE]"
)


def inner_state(metering: "Metering") -> "dict[str, Any]":
    engine: Any = metering.engine
    state = {"mode": engine.mode, "pending_ws": metering.ledger.pending_ws}
    if engine.mode == "discovery":
        state.update(finds=engine.appliances, always_on=engine.learner.always_on, held_ws=engine.learner.held)
    elif engine.mode == "model":
        decoder = engine.decoder
        state.update(period_s=engine.period_s, mains=max(0, decoder.mains), fallbacks=decoder.fallbacks)
        state["watts"] = dict(zip(engine.names, decoder.watts))
        state["confidence"] = dict(zip(engine.names, decoder.confidence or ()))
    return state


class _Cycle:
    """MicroPython's json writes an object as its repr, so only one cycle's samples at a time take heap."""

    def __init__(self, window: "Window", which: int, cycle: int) -> None:
        self._place = window, which, cycle

    def __repr__(self) -> str:
        window, which, cycle = self._place
        frames = range(cycle * window.frames // window.cycles, (cycle + 1) * window.frames // window.cycles)
        return str([window.samples[which + frame * window.inputs] for frame in frames])


def waveform(window: "Window", number: str) -> "dict[str, Any]":
    """The last window of one input. Inputs count from 1: the clamps, then the voltage."""
    number = number or "1"
    which = int(number) - 1 if number.isdigit() else -1
    if not 0 <= which < window.inputs:
        raise ValueError(f"the input must be a number from 1 to {window.inputs}")
    rows = [_Cycle(window, which, cycle) for cycle in range(window.cycles)]
    return {"input": which + 1, "window_ms": WINDOW_MS, "millivolts": rows}
