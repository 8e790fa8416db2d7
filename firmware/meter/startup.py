"""Builds the meter from the hardware and the files on the flash. What will not start is shown as a problem."""

import gc
import os
import sys

from meter import settings as settings_file
from meter.clock import Clock
from meter.engine import Engine
from meter.ledger import BASE_PATH, Ledger
from meter.loop import Meter
from meter.serial import Serial
from meter.view import View
from nilmcore.sections import read_sections

if sys.implementation.name != "micropython":
    from typing import Any

_MODEL_FILE = "model.nilm"


def assemble(folder: str) -> Meter:
    import time

    import machine

    try:
        settings, problem = settings_file.load(folder), ""
    except ValueError as error:
        settings, problem = settings_file.DEFAULTS, f"{error}; run `micronilm deploy`"
    clock = Clock(time, machine.RTC(), settings["time"])
    view = View(settings["node"], "apparent")
    meter = Meter(clock, Serial(sys.stdin.buffer, sys.stdout), view, Ledger(), settings["event_w"])
    meter.complain(problem)
    if "wifi" in settings or "mqtt" in settings or "ble" in settings:
        _start_radios(meter, settings)  # before the tables: the other way round has crashed a C3
    if not problem:
        _start_sampler(meter, settings)
    _resume_ledger(meter)
    meter.engine = _start_engine(meter, folder)
    return meter


def _start_radios(meter: Meter, settings: "dict[str, Any]") -> None:
    try:
        from meter import radios

        meter.transports = radios.start(settings, meter.clock)
    except ValueError as error:
        meter.complain(f"{error}; correct meter.toml and deploy again")
    except Exception as error:  # its text could quote a secret
        meter.complain(f"the radio did not start ({type(error).__name__})")


def _start_sampler(meter: Meter, settings: "dict[str, Any]") -> None:
    from meter.sampler import start

    try:
        meter.sampler = start(settings.get("measure", {}))
        meter.view.quantity = meter.sampler.quantity
    except ValueError as error:
        meter.complain(f"{error}; correct meter.toml and deploy again")


def _resume_ledger(meter: Meter) -> None:
    if BASE_PATH in os.listdir():
        try:
            meter.ledger.load()
        except (OSError, ValueError):
            meter.complain("the saved totals were damaged, so some or all of them have started again")


def _start_engine(meter: Meter, folder: str) -> Engine:
    try:
        return _load_engine(meter, folder + "/" + _MODEL_FILE)
    except OSError:
        fault = "it is missing; run `micronilm deploy`"
    except MemoryError:
        fault = "it does not fit in memory; compile a smaller one with --board, or turn a radio off"
    except ValueError as error:
        fault = str(error)
    meter.complain(f"metering only the mains, as {_MODEL_FILE} cannot be used: {fault}")
    return Engine(meter.view, meter.ledger)


def _load_engine(meter: Meter, path: str) -> Engine:
    view = meter.view
    gc.collect()  # the tables need the largest blocks
    with open(path, "rb") as stream:
        sections = read_sections(stream)
    if b"DISC" in sections:
        from meter.discovery_engine import DiscoveryEngine

        return DiscoveryEngine(view, meter.ledger, sections, meter.complain)
    from meter.model_engine import ModelEngine
    from nilmcore.model import Model

    model = Model(sections)
    if model.quantity != view.quantity:
        meter.complain(f"the model was trained on {model.quantity} power but the board measures {view.quantity} power")
    return ModelEngine(view, meter.ledger, model)
