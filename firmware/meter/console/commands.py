"""The serial console: a line of words in, one reply out."""

import sys

from meter.console.calibration import command
from meter.console.diagnostics import USAGE, inner_state, waveform
from meter.console.finds import obey
from meter.console.selftest import selftest
from meter.console.status import status
from meter.console.stored import stored

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.console import Board


def answer(board: "Board", line: bytes) -> "dict[str, Any]":
    word = ""
    try:
        word, _, rest = line.decode().strip().partition(" ")
        if board.serial.overflowed(line):
            raise ValueError("the line is too long")
        reply = _obey(board, word, rest.strip())
    except UnicodeError:
        reply = {"error": "the line is not UTF-8 text"}
    except (OSError, ValueError) as error:
        reply = {"error": str(error)}
    except MemoryError:
        reply = {"error": "there is not enough memory for that; deploy a smaller model"}
    reply["command"] = word
    return reply


def _obey(board: "Board", word: str, rest: str) -> "dict[str, Any]":
    metering, view = board.metering, board.metering.view
    if word == "status":
        return status(board)
    if word == "reading":
        return {"reading": view.reading(), "uptime_s": board.figures["uptime_s"]}
    if word == "decoder":
        return inner_state(metering)
    if word == "save":
        metering.save()
        return {"mains_wh": view.mains_wh, "problem": view.problem}
    if word == "quiet" and rest in ("on", "off"):
        board.serial.quiet = rest == "on"
        return {}
    if word == "time":
        if rest:
            board.clock.set(int(rest) if rest.isdigit() else 0)
        return {"time": board.clock.unix_s()}
    if word == "selftest":
        return selftest(board)
    if word in ("finds", "name", "forget", "listen"):
        return obey(board, word, rest)
    if word == "history":
        return stored(rest)
    if word == "rename":
        name, _, new_name = rest.partition("->")
        metering.rename(name.strip(), new_name.strip())
        return {"name": new_name.strip()}
    if word in ("calibrate", "waveform") and not board.sampler:
        raise ValueError(view.problem)
    if word == "calibrate":
        return command(board.sampler, [word] + rest.split())
    if word == "waveform":
        return waveform(board.sampler.window, rest)
    if word == "help":
        return {"commands": USAGE}
    raise ValueError("use one of: " + USAGE)
