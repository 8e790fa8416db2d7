"""The serial console: a line of words in, one reply out. Loaded for each line, to spare the heap."""

import gc
import os
import sys

from meter.loop import described
from meter.serial import MOST_LINE_BYTES
from meter.storage import replace, unload
from nilmcore.edges import detect_edge, new_detector, new_median, running_median

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.loop import Meter

    _Reply = dict[str, Any]

_HELP = (
    "status | decoder | waveform | selftest | save | quiet on/off | time [UNIX] | calibrate ... | "
    "finds | name FIND [NAME] | forget FIND | listen [NAME or -]"
)


def answer(meter: "Meter", line: bytes) -> "_Reply":
    command = ""
    try:
        if len(line) > MOST_LINE_BYTES:
            raise ValueError(f"a line may have at most {MOST_LINE_BYTES} bytes")
        command, rest = _first_word(_text(line))
        if command in ("calibrate", "waveform"):
            reply = _calibration(meter, [command] + rest.split())
        elif command in _COMMANDS:
            reply = _COMMANDS[command](meter, rest)
        else:
            raise ValueError("no such command; try " + _HELP)
    except (OSError, ValueError) as error:
        reply = {"error": str(error)}
    reply["command"] = command
    return reply


def _text(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeError:
        raise ValueError("that line is not UTF-8 text")


def _first_word(text: str) -> "tuple[str, str]":
    word, _, rest = text.strip().partition(" ")
    return word, rest.strip()


def _status(meter: "Meter", _: str) -> "_Reply":
    view = meter.view
    gc.collect()
    return {
        "node": view.node,
        "mode": view.mode,
        "quantity": view.quantity,
        "problem": view.problem,
        "time": meter.clock.unix_s(),
        "uptime_s": meter.uptime_s,
        "free_heap": gc.mem_free(),  # type: ignore[attr-defined]
        "lowest_heap": meter.lowest_heap,
        "step_us": meter.step_us,
        "worst_step_us": meter.worst_step_us,
        "saves": view.saves,
        "transports": [transport.status() for transport in meter.transports],
    }


def _decoder(meter: "Meter", _: str) -> "_Reply":
    reply = meter.engine.describe()
    reply["mode"], reply["pending_ws"] = meter.view.mode, meter.ledger.pending_ws
    return reply


def _selftest(meter: "Meter", _: str) -> "_Reply":
    checks = {
        "kernels": _kernels_work(),
        "flash": _flash_works(),
        "clamp": meter.view.mains_w is not None,
        "model": meter.view.mode != "mains",
        "clock": meter.clock.unix_s() is not None,
        "radios": not any(transport.problem for transport in meter.transports),
    }
    return {"passed": all(checks.values()), "checks": checks, "problem": meter.view.problem}


def _kernels_work() -> bool:
    """The machine code must drop a spike, and join a fall that takes two readings."""
    median, detector = new_median(3), new_detector()
    readings = (900, 900, 65535, 900, 900, 500, 100, 100, 100)
    return [detect_edge(detector, running_median(median, 3, watts), 15, 60) for watts in readings] == [0] * 8 + [-800]


def _flash_works() -> bool:
    path, pattern = "selftest", bytes(range(256))
    try:
        replace(path, pattern)
        with open(path, "rb") as stream:
            found = stream.read()
        os.remove(path)
    except OSError:
        return False
    return found == pattern


def _save(meter: "Meter", _: str) -> "_Reply":
    meter.save()
    return {"mains_wh": meter.view.mains_wh, "problem": meter.view.problem}


def _quiet(meter: "Meter", state: str) -> "_Reply":
    if state not in ("on", "off"):
        raise ValueError("say `quiet on` or `quiet off`")
    meter.serial.quiet = state == "on"
    return {"quiet": meter.serial.quiet}


def _time(meter: "Meter", unix_s: str) -> "_Reply":
    if unix_s:
        meter.clock.set(int(unix_s) if unix_s.isdigit() else 0)
    return {"time": meter.clock.unix_s()}


def _calibration(meter: "Meter", words: "list[str]") -> "_Reply":
    if not meter.sampler:
        raise ValueError(meter.view.problem)
    try:
        from meter.calibration import command

        return command(meter.sampler, words)
    finally:
        unload("meter.calibration")


def _finds(meter: "Meter", _: str) -> "_Reply":
    engine = meter.engine.discovering()
    return {"finds": [described(find) for find in engine.listed()]}


def _name(meter: "Meter", rest: str) -> "_Reply":
    find, name = _first_word(rest)
    return {"id": meter.name_find(meter.engine.discovering().lookup(find), name), "name": name}


def _forget(meter: "Meter", find: str) -> "_Reply":
    identity = meter.engine.discovering().forget(find)
    meter.save()
    return {"id": identity}


def _listen(meter: "Meter", name: str) -> "_Reply":
    engine = meter.engine.discovering()
    if name:
        engine.listen("" if name == "-" else name)
    return {"listening": engine.listening_s > 0, "heard": engine.heard}


_COMMANDS = {
    "help": lambda meter, rest: {"commands": _HELP},
    "status": _status,
    "decoder": _decoder,
    "selftest": _selftest,
    "save": _save,
    "quiet": _quiet,
    "time": _time,
    "finds": _finds,
    "name": _name,
    "forget": _forget,
    "listen": _listen,
}
