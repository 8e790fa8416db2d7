"""Energy disaggregation for an ESP32. The API's names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from micronilm.compiler.build import compile as compile
    from micronilm.decoding import confidence as confidence
    from micronilm.decoding import run as run
    from micronilm.discovery.api import Discovery as Discovery
    from micronilm.discovery.api import discover as discover
    from micronilm.errors import MicronilmError as MicronilmError
    from micronilm.evaluation import evaluate as evaluate
    from micronilm.inspection import inspect as inspect
    from micronilm.model_file import ModelFile as ModelFile
    from micronilm.recordings.conversion import convert as convert
    from micronilm.recordings.options import ConvertOptions as ConvertOptions
    from micronilm.reporting.api import report as report
    from micronilm.reporting.api import summarize as summarize
    from micronilm.simulated_home import simulate_home as simulate_home
    from micronilm.table import read_table as read_table
    from micronilm.units import TableOptions as TableOptions

_MODULES = {
    "ConvertOptions": "recordings.options",
    "Discovery": "discovery.api",
    "MicronilmError": "errors",
    "ModelFile": "model_file",
    "TableOptions": "units",
    "compile": "compiler.build",
    "confidence": "decoding",
    "convert": "recordings.conversion",
    "discover": "discovery.api",
    "evaluate": "evaluation",
    "inspect": "inspection",
    "read_table": "table",
    "report": "reporting.api",
    "run": "decoding",
    "simulate_home": "simulated_home",
    "summarize": "reporting.api",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'micronilm' has no attribute {name!r}")
    return getattr(import_module(f"micronilm.{_MODULES[name]}"), name)
