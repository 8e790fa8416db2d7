"""The firmware's modules, and the parts that they are linked into. A part is one file on a board's flash.

A board loads a part when it is first used. A resident one then stays; an overlay is dropped at the next tidying, so it
may hold no machine code, which a chip never frees, and nothing that must last. Keep each under a flash block of 4 KB
where that is natural, and run `python -m tools.heap` and `python -m tools.release` after a change.
"""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path

FIRMWARE_PACKAGES = ("nilmcore", "metering", "meter")

# Each part lists modules or packages, and the longest match wins.
CORE = "meter.main"  # it and the trial have the names that the board's main.py gives them
RESIDENT = {
    CORE: "meter.main meter.flash meter.heap meter.clock metering.engine metering.ledger nilmcore",
    "meter.trial": "meter.trial",
    "measuring": "meter.adc nilmcore.measuring",
    "metering": "meter metering",  # apart from the core, so that the model is loaded before it
    "wifi": "meter.radios metering.home_assistant",
    "ble": "meter.radios.ble meter.radios.bthome meter.radios.places meter.radios.sealing",
    "decoding": "metering.model_engine nilmcore.model",
    "trees": "nilmcore.model.trees",
    "lookahead": "nilmcore.model.trees.lookahead",
    "paper": "nilmcore.model.paper",
    "discovery": "metering.discovery_engine nilmcore.discovery",
}
OVERLAYS = {
    "startup": "meter.startup",
    "settings": "meter.settings meter.radios.setup meter.adc.setup",
    "wiring": "nilmcore.measuring.wiring meter.console.calibration",
    "reading": "nilmcore.sections metering.ledger_reader",
    "model_loader": "nilmcore.model.loader nilmcore.model.hmm_tables nilmcore.model.trees.loader "
    "nilmcore.model.trees.tables",
    "finds_loader": "metering.finds_reader nilmcore.discovery.saved nilmcore.discovery.grafting",
    "portraits": "nilmcore.discovery.portrait nilmcore.discovery.traits nilmcore.discovery.suggester "
    "nilmcore.discovery.weights",
    "accounts": "metering.accounts",
    "saving": "metering.ledger_writer metering.container metering.run_events",
    "words": "metering.renaming metering.notices meter.adc.advice metering.home_assistant.naming "
    "nilmcore.discovery.names",
    "roll": "metering.home_assistant.roll",
    "announcing": "metering.home_assistant.announcing",
    "remote": "meter.radios.remote meter.radios.envelope meter.radios.ccm",
    "files": "meter.installer meter.history",
    "console": "meter.console",
    "diagnostics": "meter.console.diagnostics meter.console.selftest meter.console.finds",
}
# Their names are not shortened: main.py calls the first two, and the last is handed about as a storage.
KEEP_NAMES = ("meter.main", "meter.trial", "meter.flash")

_HOST_ONLY = "_host.py"


@cache
def firmware_modules() -> dict[str, Path]:
    """The source of each module that a board is sent, by its dotted name. None is imported."""
    modules = {}
    for package in FIRMWARE_PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        root = Path(spec.origin).parent
        for path in sorted(root.rglob("*.py")):
            if path.name != _HOST_ONLY and not _is_bare_package(path):
                modules[dotted_name(path, root.parent)] = path
    return modules


def dotted_name(path: Path, root: Path) -> str:
    return ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")


@cache
def part_of(module: str) -> str:
    listing = (part for part, members in (RESIDENT | OVERLAYS).items() if module in members.split())
    return next(listing, None) or part_of(module.rpartition(".")[0])


def _is_bare_package(path: Path) -> bool:
    """A folder is a package to MicroPython as it is, and an `__init__` that is only a docstring would cost heap."""
    return path.name == "__init__.py" and all(isinstance(node, ast.Expr) for node in ast.parse(path.read_bytes()).body)
