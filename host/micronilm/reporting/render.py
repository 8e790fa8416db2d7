"""Fills the templates in page/ with a summary. Jinja escapes every name, and the scripts set names only as text."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial
from importlib.resources import files
from itertools import groupby

import jinja2

from micronilm.reporting.bill import Bill
from micronilm.reporting.chart_data import chart_data, timelines
from micronilm.reporting.findings import are_yearly, findings_of
from micronilm.reporting.moving import compared
from micronilm.reporting.parts import Breakdown
from micronilm.reporting.summary import Summary
from micronilm.reporting.tariff import Tariff
from micronilm.reporting.yearly import DAYS_A_YEAR
from micronilm.table.spans import Floats
from micronilm.table.units import HOUR_S
from micronilm.wording import counted, duration, energy, how_often, label, percent, power

_MOST_BYTES = 1_450_000
_LEAST_TIMELINE_BYTES = 400_000  # many years of many appliances may pass the limit
_SCRIPTS = ("format", "clock", "series", "place", "charts", "pointing", "timeline", "usage", "flows", "compare")


@dataclass(frozen=True)
class PastAlert:
    since: datetime
    until: datetime | None  # when it cleared
    words: str


@dataclass(frozen=True)
class Host:
    """What a server adds to the page, unescaped. Its script hears `micronilm:appliance` and `micronilm:span`."""

    top: str = ""
    style: str = ""
    script: str = ""


def render(
    summary: Summary,
    title: str,
    tariff: Tariff | None,
    *,
    rivals: Sequence[Tariff] = (),
    host: Host | None = None,
    finds_file: str = "",
    alerts: Sequence[PastAlert] = (),
) -> str:
    """The whole page. `rivals` are compared with the `tariff`, and `finds_file` is for the commands that it gives."""
    home = Breakdown(summary, tariff)
    page = partial(
        _environment().get_template("page.html").render,
        title=title,
        host=host,
        finds_file=finds_file,
        alerts=alerts,
        summary=summary,
        supply=summary.supply,
        tariff=tariff,
        tariffs=[tariff, *rivals],
        currency=home.bill.tariff.currency,
        home=home,
        bill=home.bill,
        offers=compared([home.bill, *(Bill(summary, rival) for rival in rivals)]) if rivals else None,
        findings=findings_of(home),
        findings_are_yearly=are_yearly(home),
        last_moment=summary.end - timedelta(seconds=1),
        days=summary.hours / 24,
        days_a_year=DAYS_A_YEAR,
        shows_hours=summary.period_s <= HOUR_S,
        data=chart_data(home),
        style=_joined("uplot/uPlot.min.css", "page.css"),
        licence=_joined("uplot/LICENSE"),
        library=_joined("uplot/uPlot.iife.min.js"),
        script=_joined(*(f"{name}.js" for name in (*_SCRIPTS, "lists", "main"))),
    )
    room_bytes = _MOST_BYTES - len(page(timelines=[]).encode())
    return page(timelines=timelines(summary, max(room_bytes, _LEAST_TIMELINE_BYTES)))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for say in (counted, duration, energy, how_often, label, longest, outline, percent, power, shlex.quote):
        environment.filters[say.__name__] = say
    return environment


def longest(spans: list[tuple[datetime, datetime]], count: int) -> list[tuple[datetime, datetime]]:
    return sorted(sorted(spans, key=lambda span: span[0] - span[1])[:count])


def outline(values: Floats) -> str:
    """An SVG path of steps, each 1 wide, in a box 100 high that the largest fills."""
    path, right = "M0 100", 0
    for height, level in groupby(round(100 * value / (values.max() or 1)) for value in values):
        right += len(list(level))
        path += f"V{100 - height}H{right}"
    return path + "V100Z"


def _joined(*names: str) -> str:
    return "\n".join((files(__package__) / "page" / name).read_text("utf-8") for name in names)
