"""Builds the meter from the hardware and the files on the flash. What will not start is shown as a problem.

The order serves the heap: each step's loader is dropped before the next, and the main loop's code comes last.
"""

import gc
import sys

from meter.storage import unload

if sys.implementation.name != "micropython":
    from typing import Any

    from meter.clock import Clock
    from meter.engine import Engine
    from meter.ledger import Ledger
    from meter.loop import Meter
    from meter.view import View

_ONLY_AT_START = (
    "meter.finds_reader",
    "meter.ledger_reader",
    "meter.settings",
    "nilmcore.learned_model",
    "nilmcore.discovery.saved",
    "nilmcore.limits",
    "nilmcore.model",
    "nilmcore.sections",
    "nilmcore.tables",
    "nilmcore.wiring",
)


def assemble(folder: str) -> "Meter":
    import time

    import machine

    from meter.clock import Clock
    from meter.view import View

    problems: list[str] = []
    settings = _read_settings(folder, problems)
    clock = Clock(time, machine.RTC(), settings["time"])
    transports = _start_radios(settings, clock, problems)  # before the tables: the other way round has crashed a C3
    sampler = _start_sampler(settings, problems)
    view = View(settings["node"], sampler.quantity if sampler else "apparent")
    event_w = settings["event_w"]
    del settings
    ledger = _resume_ledger(problems)
    _drop_loaders()
    engine = _start_engine(folder + "/model.nilm", view, ledger, problems)
    _drop_loaders()

    from meter.loop import Meter
    from meter.serial import Serial

    meter = Meter(clock, Serial(sys.stdin.buffer, sys.stdout), sampler, engine, transports, event_w)
    for problem in problems:
        meter.complain(problem, problem)
    _drop_loaders()
    return meter


def _drop_loaders() -> None:
    for name in _ONLY_AT_START:
        unload(name)
    gc.collect()


def _read_settings(folder: str, problems: "list[str]") -> "dict[str, Any]":
    from meter.settings import DEFAULTS, load

    try:
        return load(folder)
    except ValueError as error:
        problems.append(f"{error}; run `micronilm deploy`")
        return DEFAULTS


def _start_radios(settings: "dict[str, Any]", clock: "Clock", problems: "list[str]") -> "list[Any]":
    try:
        if "wifi" in settings or "mqtt" in settings or "ble" in settings:
            from meter.radios import start

            return start(settings, clock)
    except ValueError as error:
        problems.append(str(error))
    except Exception as error:  # its text could quote a secret
        problems.append(f"the radio did not start ({type(error).__name__})")
    return []


def _start_sampler(settings: "dict[str, Any]", problems: "list[str]") -> "Any":
    """None without settings to say which pins have clamps: a floating pin would read as a load."""
    from meter.sampler import start

    try:
        return start(settings["measure"]) if "measure" in settings else None
    except ValueError as error:
        problems.append(f"{error}; correct meter.toml and deploy again")
        return None


def _resume_ledger(problems: "list[str]") -> "Ledger":
    from meter.ledger_reader import resume

    ledger, intact = resume()
    if not intact:
        problems.append("the saved totals were damaged, so some or all of them have gone back")
    return ledger


def _start_engine(path: str, view: "View", ledger: "Ledger", problems: "list[str]") -> "Engine":
    try:
        return _load_engine(path, view, ledger, problems)
    except OSError:
        fault = "it is missing; run `micronilm deploy`"
    except MemoryError:
        fault = "it does not fit in memory; compile a smaller one with --board, or turn a radio off"
    except ValueError as error:
        fault = str(error)
    problems.append("metering only the mains, as the model cannot be used: " + fault)

    from meter.engine import Engine

    return Engine(view, ledger)


def _load_engine(path: str, view: "View", ledger: "Ledger", problems: "list[str]") -> "Engine":
    from nilmcore.sections import read_sections

    with open(path, "rb") as stream:
        sections = read_sections(stream)
    if b"DISC" in sections:
        from meter.discovery_engine import DiscoveryEngine
        from meter.finds_reader import resume

        learner, sections = resume(sections, view.quantity, problems)
        del resume
        _drop_loaders()
        return DiscoveryEngine(view, ledger, learner, sections)
    from meter.model_engine import ModelEngine
    from nilmcore.model import Model

    model = Model(sections)
    if model.quantity != view.quantity:
        problems.append(f"the model was trained on {model.quantity} power but the board measures {view.quantity} power")
    return ModelEngine(view, ledger, model)
