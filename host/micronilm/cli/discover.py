"""`discover`: appliances from the mains alone."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from micronilm.cli.options import OutputFlag, QuantityFlag, TableArgument, UnitFlag, VoltsFlag, ZoneFlag
from micronilm.discovery import DiscoveryMethod
from micronilm.discovery.labels import REGIONS
from micronilm.errors import MicronilmError
from micronilm.files import Kind, refuse_to_overwrite
from micronilm.home.appliances import Appliance
from micronilm.home.file import check_home_output, load_home, save_home
from micronilm.home.kinds import KINDS
from micronilm.progress import progress
from micronilm.table.units import TableOptions
from nilmcore.discovery.finds import Find

_log = logging.getLogger(__name__)

MethodFlag = Annotated[DiscoveryMethod, typer.Option(help="`pulses` is what a board runs, and `paper` is UNILM.")]
OnlineFlag = Annotated[bool, typer.Option("--online", help="No hindsight: just what the board would have booked.")]
SaveFlag = Annotated[Path | None, typer.Option(metavar="HOME.nilm", help="Keep the finds, for `name` and `deploy`.")]
RegionFlag = Annotated[
    str | None,
    typer.Option(help=f"For naming pulses: {', '.join(REGIONS)} or a name map's file. [default: the best fit]"),
]
FindsFlag = Annotated[Path | None, typer.Option(metavar="HOME.nilm", help="Go on from this file: its finds and names.")]
HasFlag = Annotated[list[str] | None, typer.Option(metavar="KIND", help=f"The home has one: {', '.join(KINDS)}.")]
LacksFlag = Annotated[list[str] | None, typer.Option(metavar="KIND", help="The home has none. Both may be repeated.")]
WeightsFlag = Annotated[
    Path | None, typer.Option(metavar="FILE", help="From `train`. [default: $MICRONILM_WEIGHTS, or the shipped ones]")
]


def discover(
    table: TableArgument,
    output: OutputFlag,
    method: MethodFlag = DiscoveryMethod.RECOGNISER,
    online: OnlineFlag = False,
    save: SaveFlag = None,
    finds: FindsFlag = None,
    has: HasFlag = None,
    lacks: LacksFlag = None,
    weights: WeightsFlag = None,
    region: RegionFlag = None,
    timezone: ZoneFlag = None,
    unit: UnitFlag = None,
    volts: VoltsFlag = TableOptions.volts,
    quantity: QuantityFlag = None,
) -> None:
    """Name the appliances in the mains alone, with no sub-meters."""
    refuse_to_overwrite(output, table)
    earlier = load_home(finds) if finds else None
    if save:
        refuse_to_overwrite(save, table)
        check_home_output(save, earlier, [*kinds_in(has), *kinds_in(lacks)])
        if method == DiscoveryMethod.PAPER:
            raise MicronilmError("the paper's method cannot run on a board; leave out --save or --method paper")
        if save.resolve() == output.resolve():
            raise MicronilmError("--save and --output name the same file; give each its own")

    from micronilm.discovery.api import Request, discover_in_pieces
    from micronilm.importing.loading import stream_table
    from micronilm.table.storage import writing_table

    pieces = stream_table(table, TableOptions(unit=unit, volts=volts, quantity=quantity, timezone=timezone))
    with writing_table(output, Kind.RESULT) as append, progress("Discovering", None):
        request = Request(method, online, region, timezone, earlier, kinds_in(has), kinds_in(lacks), weights)
        home = discover_in_pieces(pieces, append, request)
        if save and home:
            save_home(save, home)
    if home:
        print_finds(home.listed())
    _log.info("Wrote %s.", f"{output} and {save}" if save else output)


def kinds_in(flags: list[str] | None) -> list[str]:
    return [kind for flag in flags or () for kind in flag.split(",")]


def print_finds(found: Sequence[Appliance | Find]) -> None:
    if not found:
        print("Nothing found yet: an appliance must run clearly a few times, which may take days.")
        return
    width = max(len("column"), *(len(find.label) for find in found))
    print(f"find  {'column':{width}}  confidence  description")
    for find in found:
        confidence = "named" if find.name else f"{find.confidence}%" if find.confidence else ""
        candidates = find.candidates if isinstance(find, Appliance) and not find.name else []
        perhaps = f"; perhaps {' or '.join(candidates)}" if candidates else ""
        print(f"{find.identity:4}  {find.label:{width}}  {confidence:>10}  {find.description}{perhaps}")
