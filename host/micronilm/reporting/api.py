"""The ways in: `summarize` gives the figures, `bill` and `compare_tariffs` the money, and `report` writes the page."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias, Unpack

import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.files import Kind, replacing
from micronilm.home.appliances import Home
from micronilm.home.file import load_home
from micronilm.importing.loading import Source, as_pieces
from micronilm.reporting.bill import Bill
from micronilm.reporting.moving import compared
from micronilm.reporting.render import render
from micronilm.reporting.summary import Summary, summarize_chunks
from micronilm.reporting.tariff import tariff_of, tariffs_of
from micronilm.reporting.terms import Terms
from micronilm.table.zones import zone_called
from micronilm.wording import duration

_log = logging.getLogger(__name__)

Table: TypeAlias = "Source | Iterable[pd.DataFrame]"
Finds: TypeAlias = Home | Path | str
Tariffs: TypeAlias = Iterable[Path | str | Terms]


def summarize(
    result: Table, *, timezone: str | None = None, truth: "Table | None" = None, finds: Finds | None = None
) -> Summary:
    """Energy by appliance, day and hour, the always-on load and typical runs.

    `result` is what `run` or `discover` gave, or any table; `truth` holds sub-metered columns of the same names.
    Either may be a path, or the pieces that `stream_table` yields. `timezone` is by default this computer's.
    `finds` is what `discover` saved, with the names given since.
    """
    home = finds if finds is None or isinstance(finds, Home) else load_home(finds)
    truths = None if truth is None else as_pieces(truth, timezone)
    return summarize_chunks(as_pieces(result, timezone), zone_called(timezone), truths, home)


def bill(result: "Table | Summary", *, timezone: str | None = None, **terms: Unpack[Terms]) -> Bill:
    """What a table, a result or a summary comes to under a tariff: its `total`, and its `costs` by appliance."""
    if (tariff := tariff_of(**terms, timezone=timezone)) is None:
        raise MicronilmError("a bill needs a tariff; give price= or prices=")
    return Bill(result if isinstance(result, Summary) else summarize(result, timezone=timezone), tariff)


def compare_tariffs(result: "Table | Summary", tariffs: Tariffs, *, timezone: str | None = None) -> pd.DataFrame:
    """Each tariff's bill `as_used`, and with the loads that can wait `moved`. A tariff is a TOML file or a dict."""
    if not (parsed := tariffs_of({}, tariffs, timezone)):
        raise MicronilmError("there is nothing to compare; give two tariffs or more")
    summary = result if isinstance(result, Summary) else summarize(result, timezone=timezone)
    return compared([Bill(summary, tariff) for tariff in parsed])


def report(
    result: Table,
    page: Path | str,
    *,
    tariffs: Tariffs = (),
    timezone: str | None = None,
    truth: "Table | None" = None,
    finds: Finds | None = None,
    title: str | None = None,
    **terms: Unpack[Terms],
) -> Summary:
    """Write what `summarize` finds as one self-contained HTML page.

    `terms` are the owner's tariff, such as `price=0.30`. `tariffs` are compared with it, and the first of them is the
    owner's if `terms` has no price.
    """
    given = tariffs_of(terms, tariffs, timezone)
    own, rivals = next(iter(given), None), given[1:]
    finds_file = Path(finds).name if isinstance(finds, Path | str) else ""  # its folder is not for the page's readers
    with replacing(Path(page), Kind.PAGE) as scratch:
        summary = summarize(result, timezone=timezone, truth=truth, finds=finds)
        title = title or "Where our electricity went"
        scratch.write_text(render(summary, title, own, rivals=rivals, finds_file=finds_file), "utf-8")
    if own:
        _tell(Bill(summary, own))
    return summary


def _tell(bill: Bill) -> None:
    for hole in bill.holes:
        when = f"{duration(hole.seconds)} from {hole.spans[0][0]:%Y-%m-%d %H:%M} to {hole.spans[-1][1]:%Y-%m-%d %H:%M}"
        _log.warning("%s has no price for %s. That time %s.", hole.prices, when, hole.filling)
    _log.info("The bill comes to %s.", bill.tariff.currency.money(bill.total))
