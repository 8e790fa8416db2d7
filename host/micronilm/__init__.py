"""Energy disaggregation for an ESP32. The API's names load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from micronilm.discovery.api import Discovery as Discovery
    from micronilm.discovery.api import discover as discover
    from micronilm.errors import MicronilmError as MicronilmError
    from micronilm.households.homes import simulate_home as simulate_home
    from micronilm.importing.conversion import convert as convert
    from micronilm.importing.loading import read_table as read_table
    from micronilm.importing.loading import stream_table as stream_table
    from micronilm.importing.options import ConvertOptions as ConvertOptions
    from micronilm.live.meter import Meter as Meter
    from micronilm.models.compiler.build import compile as compile
    from micronilm.models.decoding import confidence as confidence
    from micronilm.models.decoding import run as run
    from micronilm.models.inspection import inspect as inspect
    from micronilm.models.model_file import ModelFile as ModelFile
    from micronilm.reporting.api import bill as bill
    from micronilm.reporting.api import compare_tariffs as compare_tariffs
    from micronilm.reporting.api import report as report
    from micronilm.reporting.api import summarize as summarize
    from micronilm.scoring.evaluation import evaluate as evaluate
    from micronilm.table.units import TableOptions as TableOptions
    from micronilm.training.api import train as train

_MODULES = {
    "ConvertOptions": "importing.options",
    "Discovery": "discovery.api",
    "Meter": "live.meter",
    "MicronilmError": "errors",
    "ModelFile": "models.model_file",
    "TableOptions": "table.units",
    "bill": "reporting.api",
    "compare_tariffs": "reporting.api",
    "compile": "models.compiler.build",
    "confidence": "models.decoding",
    "convert": "importing.conversion",
    "discover": "discovery.api",
    "evaluate": "scoring.evaluation",
    "inspect": "models.inspection",
    "read_table": "importing.loading",
    "report": "reporting.api",
    "run": "models.decoding",
    "simulate_home": "households.homes",
    "stream_table": "importing.loading",
    "summarize": "reporting.api",
    "train": "training.api",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'micronilm' has no attribute {name!r}")
    return getattr(import_module(f"micronilm.{_MODULES[name]}"), name)
