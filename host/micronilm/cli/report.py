"""`report`: a result as a page."""

from pathlib import Path
from typing import Annotated, Any

import typer

from micronilm.cli.options import OutputFlag, ZoneFlag
from micronilm.files import refuse_to_overwrite
from micronilm.progress import progress
from micronilm.table.units import HOUR_S
from micronilm.wording import duration, energy


def _flag(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def report(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="What `run` or `discover` wrote, or any table.")],
    output: OutputFlag,
    price: Annotated[str | None, _flag("PRICE", "The cost of one kWh, such as 0.30 or 24.5p.")] = None,
    currency: Annotated[str, _flag("SYMBOL", "The symbol or code to show with costs.")] = "",
    rate: Annotated[
        list[str] | None, _flag("WHEN=PRICE", "Another price for some hours, days or months: 00:30-07:30=0.09.")
    ] = None,
    prices: Annotated[str | None, _flag("FILE[:COLUMN]", "A table of time,price, or a folder of them.")] = None,
    price_unit: Annotated[str, _flag("UNIT", "cents, MWh or kWh, for a table of prices that does not say.")] = "",
    vat: Annotated[float, _flag("PERCENT", "To add to --prices.")] = 0,
    surcharge: Annotated[str | None, _flag("PRICE", "To add to each kWh of --prices, after VAT.")] = None,
    export_price: Annotated[str | None, _flag("PRICE|FILE", "What an exported kWh earns.")] = None,
    standing_charge: Annotated[str | None, _flag("PRICE", "The fixed cost of one day, such as 0.55.")] = None,
    tariff: Annotated[list[Path] | None, _flag("FILE.toml", "A tariff to compare. Repeatable.")] = None,
    finds: Annotated[
        Path | None, typer.Option(metavar="HOME.nilm", help="What `discover` saved, with the names that you gave.")
    ] = None,
    timezone: ZoneFlag = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Sub-metered readings to hold the estimates against.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
) -> None:
    """Show where the energy went and what to do about it, in one HTML page that works offline."""
    from micronilm.reporting import api

    refuse_to_overwrite(output, result, *filter(None, (truth, finds)))
    with progress("Reading", None):
        summary = api.report(
            result,
            output,
            price=price,
            currency=currency,
            rates=rate or (),
            prices=prices,
            price_unit=price_unit,
            vat=vat,
            surcharge=surcharge or 0,
            export_price=export_price,
            standing_charge=standing_charge or 0,
            tariffs=tariff or (),
            finds=finds,
            timezone=timezone,
            truth=truth,
            title=title,
        )
    used = f"{energy(summary.kwh['mains'])} in {duration(summary.hours * HOUR_S)}"
    print(f"Wrote {output}: {used}, in {summary.start.tz} time. Open it in a web browser.")
