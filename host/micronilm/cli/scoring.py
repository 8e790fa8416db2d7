"""`evaluate` and `demo`: how well a model does on rows that it has not seen."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from micronilm.cli.discover import print_finds
from micronilm.cli.models import BoardFlag, DelayFlag, MethodFlag, ModelVoltsFlag, StatesFlag
from micronilm.cli.options import OutputFlag, QuantityFlag, TableArgument, UnitFlag, ZoneFlag
from micronilm.cli.tables import print_table
from micronilm.errors import MicronilmError
from micronilm.models.methods import DEFAULT_METHOD, DEFAULT_STATES, Noise
from micronilm.models.model_file import ModelFile
from micronilm.profiles import DEFAULT_BOARD
from micronilm.table.units import TableOptions

if TYPE_CHECKING:
    from micronilm.scoring.evaluation import Evaluation

_DEMO_DAYS = 20
_DEMO_TITLE = "Where a simulated home's electricity went"

# Measure: its heading and its format.
_OWNERS_MEASURES = {
    "misassigned": ("misassigned\nenergy", ".3f"),
    "estimated_kwh": ("estimated\nkWh", ".2f"),
    "true_kwh": ("true\nkWh", ".2f"),
}
_QUOTED_MEASURES = {
    "mae_w": ("MAE\nW", ".1f"),
    "sae": ("SAE", ".3f"),
    "on_w": ("on above\nW", "g"),
    "precision": ("precision", ".2f"),
    "recall": ("recall", ".2f"),
    "f1": ("F1", ".2f"),
}
_PAPERS_MEASURES = {
    "state_accuracy": ("state\naccuracy", ".1%"),
    "finite_state_f_score": ("finite-state\nF-score", ".1%"),
    "per_reading_accuracy": ("per-reading\nest. accuracy", ".1%"),
    "total_energy_accuracy": ("total-energy\naccuracy", ".1%"),
    "noisy_share": ("percent\nnoisy", ".1%"),
}


def evaluate(
    table: TableArgument,
    model: Annotated[Path | None, typer.Option(help="Score this model on the whole table.")] = None,
    result: Annotated[Path | None, typer.Option(help="Score what `run`, `discover` or another program wrote.")] = None,
    folds: Annotated[int | None, typer.Option(help="Test so many stretches in turn; the paper uses 10.")] = None,
    noise: Annotated[Noise, typer.Option(help="What becomes of the unmetered load.")] = Noise.NOISY,
    method: MethodFlag = DEFAULT_METHOD,
    board: BoardFlag = DEFAULT_BOARD,
    delay: DelayFlag = None,
    states: StatesFlag = DEFAULT_STATES,
    pair: Annotated[
        list[str] | None, typer.Option(metavar="TRUTH=ANSWER", help="Score this answer against that sub-meter.")
    ] = None,
    on_watts: Annotated[
        list[str] | None, typer.Option(metavar="[NAME=]WATTS", help="The power above which an appliance is on.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every measure as JSON.")] = False,
    unit: UnitFlag = None,
    volts: ModelVoltsFlag = None,
    quantity: QuantityFlag = None,
    timezone: ZoneFlag = None,
) -> None:
    """Compile on the first 70% of a recording and score on the rest, or score a model or a result."""
    from micronilm.importing.loading import read_table
    from micronilm.scoring import evaluation

    pairs, on_w = _pairs_in(pair or []), _thresholds_in(on_watts or [])
    loaded = ModelFile.load(model) if model else None
    options = loaded.options_for(unit, volts) if loaded else TableOptions(unit, volts or TableOptions.volts)
    scores = evaluation.evaluate(
        read_table(table, replace(options, quantity=quantity, timezone=timezone)),
        model=loaded,
        result=result,
        folds=folds,
        noise=noise,
        method=method,
        board=board,
        delay_s=delay or 0,
        most_states=states,
        pairs=pairs,
        on_w=on_w,
        timezone=timezone,
    )
    if as_json:
        print(json.dumps(scores.as_dict(), indent=2))
        return
    if model or result:
        print(f"{model or result} against {table}: {len(scores.result):,} readings.")
    else:
        tested = f"{folds} folds" if folds else f"the last {1 - evaluation.TEACHING_SHARE:.0%} of the rows"
        print(f"Method {method}, {noise} test, on {tested}: {len(scores.result):,} readings.")
    print("" if result else f"{scores.fallbacks:,} were decoded from the nearest evidence.\n")
    for measures in _OWNERS_MEASURES, _QUOTED_MEASURES, _PAPERS_MEASURES:
        _print_scores(scores, measures)
        print()
    print("SAE and total-energy accuracy let errors cancel; the other measures do not.")


def _pairs_in(flags: list[str]) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for flag in flags:
        truth, _, answer = flag.rpartition("=")
        if not (truth and answer):
            raise MicronilmError(f"--pair takes TRUTH=ANSWER, such as ev=unknown_3, and not {flag!r}")
        pairs.setdefault(truth.strip(), []).append(answer.strip())
    return pairs


def _thresholds_in(flags: list[str]) -> dict[str, float]:
    try:
        return {name.strip(): float(watts) for name, _, watts in (flag.rpartition("=") for flag in flags)}
    except ValueError as error:
        raise MicronilmError("an --on-watts is not a number of watts; write 15, or kettle=500") from error


def demo(output: OutputFlag = Path("demo.html")) -> None:
    """Simulate a house, name its appliances from the mains alone, and write a report."""
    from micronilm.discovery.api import discover
    from micronilm.households.homes import simulate_home
    from micronilm.reporting.api import report
    from micronilm.scoring.evaluation import evaluate

    print("This house is SIMULATED, and real homes are harder.")
    print(f"From {_DEMO_DAYS} days of its mains, with no plugs and no labels:\n")
    home = simulate_home(_DEMO_DAYS)
    found = discover(home[["time", "mains"]], timezone="UTC")
    print_finds(found.finds)
    print("\nAgainst five sub-meters that it was never shown. Misassigned energy is 0 for a perfect answer:\n")
    _print_scores(evaluate(home, result=found.table), _OWNERS_MEASURES)
    report(
        found.table, output, price=0.30, currency="€", timezone="UTC", truth=home, finds=found.home, title=_DEMO_TITLE
    )
    print(f"\nWrote {output}; open it in a web browser.")


def _print_scores(scores: "Evaluation", measures: dict[str, tuple[str, str]]) -> None:
    rows = [
        [str(name), *("-" if math.isnan(row[key]) else format(row[key], spec) for key, (_, spec) in measures.items())]
        for part in (scores.appliances, scores.overall)
        for name, row in part.iterrows()
    ]
    print_table(["", *(heading for heading, _ in measures.values())], rows)
