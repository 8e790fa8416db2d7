"""The `convert` command."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from micronilm.cli.options import OutputFlag, QuantityFlag, VoltsFlag
from micronilm.errors import MicronilmError
from micronilm.files import refuse_to_overwrite
from micronilm.importing.options import ConvertOptions, DateOrder, DecimalMark
from micronilm.table.units import Unit

_log = logging.getLogger(__name__)

Several = list[str] | None


def _flag(metavar: str, help: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, **limits)


def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exports, tables, or folders of them.")],
    output: OutputFlag,
    mains: Annotated[Several, _flag("COLUMN", "The whole house. Repeat it to add up legs or tariffs.")] = None,
    appliance: Annotated[Several, _flag("[NAME=]COLUMN", "Keep only these, under these names.")] = None,
    generation: Annotated[Several, _flag("COLUMN", "Solar or a battery's output, to add back.")] = None,
    export: Annotated[Several, _flag("COLUMN", "What the meter counts as sent to the grid.")] = None,
    import_only: Annotated[bool, typer.Option("--import-only", help="Count only what is drawn from the grid.")] = False,
    unit: Annotated[
        Several, _flag("[COLUMN=]UNIT", f"{', '.join(Unit)}: for every column that states none, or for COLUMN.")
    ] = None,
    counter: Annotated[bool | None, typer.Option(help="Whether energy is a running total.")] = None,
    switch: Annotated[Several, _flag("COLUMN", "Its 0 and 1 mean off and on.")] = None,
    building: Annotated[int | None, _flag("NUMBER", "Which home of a NILMTK store.")] = None,
    volts: VoltsFlag = ConvertOptions.volts,
    quantity: QuantityFlag = None,
    time: Annotated[str | None, _flag("COLUMN", "The column of times.")] = None,
    timezone: Annotated[str | None, _flag("ZONE", "For times that name none. [default: this computer's]")] = None,
    dates: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2024.")] = None,
    decimal: Annotated[DecimalMark | None, typer.Option(help="The mark before decimals.")] = None,
    encoding: Annotated[str, _flag("NAME", "The files' text encoding.")] = ConvertOptions.encoding,
    period: Annotated[int | None, _flag("SECONDS", "Between rows. [default: the mains']", min=1, max=86400)] = None,
    hold: Annotated[int | None, _flag("SECONDS", "A longer silence is an outage.", min=1)] = None,
    offset: Annotated[int | None, _flag("SECONDS", "To add to the times of files that hold only appliances.")] = None,
    since: Annotated[str | None, _flag("DATE", "Leave out what is earlier, as 2024-01-31.")] = None,
    until: Annotated[str | None, _flag("DATE", "Leave out this moment and what is later.")] = None,
) -> None:
    """Turn exports into the table: time,mains,<flows>,<appliances>.

    A COLUMN is a name, a pattern with *, a file's name, or FILE:COLUMN.
    """
    refuse_to_overwrite(output, *files, *(file for folder in files if folder.is_dir() for file in folder.iterdir()))
    units = {column: _unit_called(name) for column, _, name in (each.rpartition("=") for each in unit or ())}
    options = ConvertOptions(
        mains=mains or (),
        appliances=_by_name(appliance or []),
        generation=generation or (),
        export=export or (),
        import_only=import_only,
        unit=units.pop("", None),
        units=units,
        counter=counter,
        switches=switch or (),
        building=building,
        volts=volts,
        quantity=quantity,
        time=time,
        timezone=timezone,
        dates=dates,
        decimal=decimal,
        encoding=encoding,
        period_s=period,
        hold_s=hold,
        offset_s=offset,
        since=since,
        until=until,
    )

    from micronilm.importing.conversion import convert as converted
    from micronilm.table.frames import in_pieces
    from micronilm.table.storage import writing_table

    with writing_table(output) as append:  # entered first, so that a wrong output is refused before the long read
        for rows in in_pieces(converted(files, options)):
            append(rows)
    _log.info("Wrote %s.", output)


def _unit_called(name: str) -> Unit:
    for unit in Unit:
        if unit.casefold() == name.strip().casefold():
            return unit
    raise MicronilmError(f"{name!r} is not a unit; give --unit one of {', '.join(Unit)}")


def _by_name(appliances: list[str]) -> dict[str, list[str]]:
    columns = defaultdict(list)
    for each in appliances:
        name, column = each.rsplit("=", 1) if "=" in each[1:] else (each, each)
        columns[name].append(column)
    return columns
