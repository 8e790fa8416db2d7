"""`compile`, `run` and `inspect`: making and using a model."""

import logging
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from micronilm.cli.discover import print_finds
from micronilm.cli.options import OutputFlag, QuantityFlag, TableArgument, UnitFlag, VoltsFlag, ZoneFlag
from micronilm.cli.tables import print_table
from micronilm.errors import MicronilmError
from micronilm.files import Kind, check_output, kind_of, refuse_to_overwrite
from micronilm.home.file import load_home
from micronilm.models.inspection import Summary
from micronilm.models.inspection import inspect as summarise
from micronilm.models.methods import DEFAULT_METHOD, DEFAULT_STATES, Method
from micronilm.models.model_file import ModelFile
from micronilm.profiles import DEFAULT_BOARD
from micronilm.progress import progress
from micronilm.table.units import TableOptions

_log = logging.getLogger(__name__)

_SECONDS = {"s": 1, "min": 60, "h": 3600}


def _seconds(text: str) -> int:
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|min|h)", text)):
        raise typer.BadParameter(f"{text!r} is not a time such as 90s, 30min or 1h")
    return round(float(found[1]) * _SECONDS[found[2]])


DelayFlag = Annotated[
    int | None, typer.Option(parser=_seconds, metavar="TIME", help="Answer this much later, and better: 30min.")
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A .nilm file from `compile`.")]
MethodFlag = Annotated[Method, typer.Option(help="`paper` is the sparse Viterbi paper, as published.")]
BoardFlag = Annotated[str, typer.Option(help="The board whose memory the model must fit; `host` sets no limit.")]
ModelVoltsFlag = Annotated[float | None, typer.Option(min=1, max=1000, help="For amps. [default: the model's, or 230]")]
StatesFlag = Annotated[int, typer.Option(help="The most states for one appliance, with --method paper.")]


def compile(
    table: TableArgument,
    output: OutputFlag,
    finds: Annotated[Path | None, typer.Option(help="Learn what you named and marked in this home file.")] = None,
    fill: Annotated[bool, typer.Option("--fill", help="Beside the plugs, also learn what is recognised.")] = False,
    moves: Annotated[Path | None, typer.Option(help="Where plugs were moved: a CSV of plug,appliance,since.")] = None,
    method: MethodFlag = DEFAULT_METHOD,
    board: BoardFlag = DEFAULT_BOARD,
    delay: DelayFlag = None,
    states: StatesFlag = DEFAULT_STATES,
    unit: UnitFlag = None,
    volts: VoltsFlag = TableOptions.volts,
    quantity: QuantityFlag = None,
    timezone: ZoneFlag = None,
) -> None:
    """Build a model that fits a board, from the mains and whatever plugs the recording has."""
    from micronilm.importing.loading import read_table
    from micronilm.models.compiler import build

    refuse_to_overwrite(output, table, *filter(None, (finds, moves)))
    check_output(output, Kind.MODEL)
    recording = read_table(table, TableOptions(unit=unit, volts=volts, quantity=quantity, timezone=timezone))
    model = build.compile(
        recording,
        finds=finds,
        fill=fill,
        moves=moves,
        method=method,
        board=board,
        delay_s=delay or 0,
        most_states=states,
        timezone=timezone,
    )
    model.save(output)
    _print_appliances(summarise(model))
    print(f"Wrote {output}: {len(model.core.names)} appliances in {len(model.data):,} bytes.")


def run(
    model: ModelArgument,
    table: TableArgument,
    output: OutputFlag,
    confidence: Annotated[Path | None, typer.Option(help="Also write each answer's confidence, in percent.")] = None,
    unit: UnitFlag = None,
    volts: ModelVoltsFlag = None,
    quantity: QuantityFlag = None,
    timezone: ZoneFlag = None,
) -> None:
    """Decode the mains with the board's own code."""
    refuse_to_overwrite(output, model, table)
    if confidence:
        refuse_to_overwrite(confidence, model, table)
        if confidence.resolve() == output.resolve():
            raise MicronilmError("the confidence needs a file of its own; give it another name than the output")
    loaded = ModelFile.load(model)

    from micronilm.importing.loading import stream_table
    from micronilm.models.decoding import Decoding
    from micronilm.table.storage import writing_table

    options = replace(loaded.options_for(unit, volts), quantity=quantity, timezone=timezone)
    with writing_table(output, Kind.RESULT) as append, ExitStack() as files, progress("Decoding", None):
        decoding = Decoding(loaded, files.enter_context(writing_table(confidence, Kind.RESULT)) if confidence else None)
        for rows in decoding.results(stream_table(table, options)):
            append(rows)
    _log.info(
        f"Wrote {output}: {decoding.readings:,} readings decoded, "
        f"{decoding.fallbacks:,} of them from the nearest evidence since training never saw their like."
    )
    decoding.tell_changes(timezone)


def inspect(
    model: Annotated[Path, typer.Argument(metavar="FILE", help="From `compile` or `discover --save`.")],
) -> None:
    """Say what a model, or a home file, holds."""
    if kind_of(model) == Kind.FINDS:
        _print_home(model)
        return
    summary = summarise(ModelFile.load(model))
    delay = f"{summary.delay_s} s after the reading" if summary.delay_s else "live"
    print(f"Method        {summary.method}")
    print(f"Readings      {summary.quantity} power, every {summary.period_s} s")
    print(f"Answers       {delay}")
    print(f"Super-states  {summary.super_states:,} kept of {summary.possible_super_states:,} possible")
    print(f"Transitions   {summary.transitions:,}")
    print(f"Size          {summary.file_bytes:,} bytes; fits {', '.join(summary.boards) or 'no board'}\n")
    _print_appliances(summary)


def _print_home(path: Path) -> None:
    home = load_home(path)
    print(f"Finds from {home.learner.quantity} power, every {home.learner.period_s} s\n")
    print_finds(home.listed())


def _print_appliances(summary: Summary) -> None:
    header = ["appliance", "labels from", "levels, W"]
    rows = [[name, summary.origins[name], ", ".join(map(str, levels))] for name, levels in summary.levels_w.items()]
    if summary.held_out:
        header += ["misassigned\nenergy", "error\nin kWh"]
        for row in rows:
            score = summary.held_out.get(row[0])
            row += [f"{score.misassigned:.2f}", f"{score.energy_ratio - 1:+.0%}"] if score else ["not scored", "-"]
    print_table(header, rows)
    if summary.held_out:
        print('\nScored on rows kept out of a trial model: 0 is perfect, and answering "always off" scores 0.5.')
    if not all(origin.is_measured for origin in summary.origins.values()):
        print("Without a plug an appliance's accuracy is not known: the model learns its labels' mistakes too.")
    for name in summary.indistinct:
        print(f"{name} cannot be told apart from the rest of the house; a longer recording or --delay may help.")
