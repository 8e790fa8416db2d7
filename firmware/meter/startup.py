"""Builds the meter from the hardware and the files on the flash. What will not start is shown as a problem.

The order serves the heap. What needs room for a moment comes first, then the model, and then the metering's own code,
which fills the holes that the loaders leave.
"""

import gc
import os
import sys
import time

import machine

from meter import flash
from meter.adc.setup import start
from meter.clock import Clock
from meter.console.commands import answer
from meter.console.selftest import selftest
from meter.heap import drop_overlays
from meter.installer import call
from meter.loop import Loop
from meter.radios.remote import serve
from meter.radios.setup import set_up
from meter.serial import Serial
from meter.settings import DEFAULTS, load
from metering import finds_reader, ledger_reader
from metering.books import Metering
from metering.discovery_engine import DiscoveryEngine
from metering.engine import Engine
from metering.home_assistant.announcing import announce
from metering.home_assistant.roll import survey
from metering.ledger_writer import save
from metering.model_engine import ModelEngine
from metering.view import View
from nilmcore.model.decoder import Decoder
from nilmcore.model.loader import Model
from nilmcore.sections import read_sections

if sys.implementation.name != "micropython":
    from typing import Any

    from metering._host import Storage
    from metering.ledger import Ledger
    from nilmcore._host import const

_MOST_REASON_CHARACTERS = const(200)
_WORKING_BYTES = const(1024)  # a meter with no free block of this size could not report


def assemble(folder: str, shed: int = 0, storage: "Storage" = flash) -> Loop:
    """With `shed` at 1 it leaves out the model, and at 2 the radios too."""
    problems: list[str] = []
    settings = _read_settings(folder, problems)
    clock = Clock(time, machine.RTC(), settings.pop("time"))
    if shed > 1:
        problems.append("the radios are off, as there is no memory for them; use only one")
    transports = [] if shed > 1 else _start_radios(settings, clock, problems)  # later, they have crashed a C3
    sampler = _start_sampler(settings, problems)
    quantity = sampler.quantity if sampler else "apparent"
    node, event_w = settings["node"], settings["event_w"]
    del settings
    _meet_overlays()
    ledger = _resume_ledger(storage, problems)
    metering: Metering | None
    try:
        if shed:
            raise MemoryError
        metering = _open_books(node, sampler, ledger, _start_engine(folder, quantity, storage, problems))
        bytearray(_WORKING_BYTES)
    except (OSError, MemoryError, ValueError) as error:
        metering = None
        problems.append("metering only the mains, as the model cannot be used: " + _fault_of(error))
    metering = metering or _open_books(node, sampler, ledger, Engine())
    if storage is flash:  # a release on trial has yet to fail
        problems.append(_undone_update())
    for problem in problems:
        metering.view.complain(problem, problem)
    loop = Loop(clock, Serial(sys.stdin.buffer, sys.stdout), sampler, metering, transports, event_w)
    if shed:  # the heap is as small as it can be, so whatever the radios lack, the meter did not take
        loop.guards_radios = False
    return loop


def _meet_overlays() -> None:
    """Loads what a running meter will. Its names stay for good, and their pool must grow while the heap has room."""
    for _ in answer, selftest, serve, call, announce, survey, save:
        pass
    _drop_loaders()


def _start_engine(folder: str, quantity: str, storage: "Storage", problems: "list[str]") -> Engine:
    model = _load_model(folder + "/model.nilm")
    _drop_loaders()
    if isinstance(model, dict):
        learned = finds_reader.read_learned(storage, model, 1, quantity, problems)
        _drop_loaders()
        return DiscoveryEngine(storage, *learned)
    if quantity != model.quantity:
        problems.append(f"the model was trained on {model.quantity} power but the board measures {quantity} power")
    return ModelEngine(model)


def _load_model(path: str) -> "Decoder | dict[bytes, Any]":
    """A decoder, or the sections of a discovery file. Neither holds the code that read it, as this function does."""
    with open(path, "rb") as stream:
        sections = read_sections(stream)
    return sections if b"DISC" in sections else Decoder(Model(sections))


def _fault_of(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "it does not fit in memory; compile a smaller one with --board, or turn a radio off"
    return "it is missing; run `micronilm deploy`" if isinstance(error, OSError) else str(error)


def _resume_ledger(storage: "Storage", problems: "list[str]") -> "Ledger":
    ledger, intact = ledger_reader.resume(storage)
    if not intact:
        problems.append(ledger_reader.DAMAGED)
    return ledger


def _open_books(node: str, sampler: "Any", ledger: "Ledger", engine: Engine) -> Metering:
    _drop_loaders()
    view = View(node, sampler.quantity if sampler else "apparent")
    if view.quantity == "real":
        view.grid_flows = 3 if sampler.has_solar else 2
    return Metering(view, ledger, engine, 1)


def _undone_update() -> str:
    try:
        os.stat("main.next")  # a release that passed has taken it, even if it then lost power
        with open("undone.txt") as stream:
            return "the last update was undone: " + stream.read(_MOST_REASON_CHARACTERS)
    except (OSError, ValueError):
        return ""


def _drop_loaders() -> None:
    drop_overlays()
    gc.collect()


def _read_settings(folder: str, problems: "list[str]") -> "dict[str, Any]":
    try:
        return load(folder)
    except ValueError as error:
        problems.append(f"{error}; run `micronilm deploy`")
        return dict(DEFAULTS)


def _start_radios(settings: "dict[str, Any]", clock: "Clock", problems: "list[str]") -> "list[Any]":
    try:
        return set_up(settings, clock)
    except ValueError as error:
        problems.append(str(error))
    except Exception as error:  # its text could quote a secret
        problems.append(f"the radio did not start ({type(error).__name__})")
    return []


def _start_sampler(settings: "dict[str, Any]", problems: "list[str]") -> "Any":
    """None without settings to say which pins have clamps: a floating pin would read as a load."""
    try:
        return start(settings["measure"]) if "measure" in settings else None
    except ValueError as error:
        problems.append(f"{error}; correct meter.toml and deploy again")
    except OSError as error:
        problems.append(f"the ADC did not start ({error}); restart the board")
    return None
