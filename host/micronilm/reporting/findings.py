"""The few things that are most worth doing: savings first, each with what is at stake."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from importlib.resources import files

from micronilm.reporting.appliances import Basis
from micronilm.reporting.bill import Bill
from micronilm.reporting.moving import Move, moves_of
from micronilm.reporting.parts import Amount, Breakdown, Part
from micronilm.reporting.tariff import Schedule, Tariff
from micronilm.reporting.yearly import DAYS_A_YEAR
from micronilm.wording import duration, energy, label, power


@dataclass(frozen=True)
class Benchmark:
    value: float
    source: str
    address: str


IDLE_LOAD_W = Benchmark(
    218, "Home Energy Analytics, from 70,000 smart meters in California", "https://corp.hea.com/home-idle-load"
)
# The federal limit for a top freezer with an adjusted volume of 20 cubic feet is 395.1 kWh; the label asks 10% less.
FRIDGE_KWH = Benchmark(
    356,
    "ENERGY STAR, for a full-size model with a top freezer",
    "https://energystar.zendesk.com/hc/en-us/articles/211439598",
)

_BENCHMARKED_COUNTRIES = ("US", "CA")  # homes and fridges elsewhere are smaller

_MOST_FINDINGS = 4
_LEAST_SHARE = 0.01  # of the home's cost, or else of its energy
_LEAST_STANDBY_W = 30
_WELL_ABOVE = 1.3
_KWH_A_YEAR_PER_W = 24 * DAYS_A_YEAR / 1000


@dataclass(frozen=True)
class Finding:
    heading: str
    stake: Amount  # in a year if `are_yearly`, and otherwise in the time that was read
    is_saving: bool  # otherwise it is what is spent now, and how much of it can go is not known
    text: str
    part: Part | None = None
    benchmark: Benchmark | None = None


def are_yearly(home: Breakdown) -> bool:
    return home.year_is_priced or not home.tariff and bool(home.year and (home.year.is_whole or not home.is_sunny))


def findings_of(home: Breakdown) -> list[Finding]:
    """Savings, the largest first, and then what is spent on something that is worth a look."""
    if not home.yearly:
        return []
    advice = _Advice(home)
    found = [*advice.standby(), *advice.fridges(), *advice.better_times(), *advice.largest_unknown()]
    whole = home.yearly if are_yearly(home) else home.used

    def size(amount: Amount) -> float:
        return amount.cost if home.tariff else amount.kwh

    worthwhile = [finding for finding in found if size(finding.stake) > max(0, _LEAST_SHARE * size(whole))]
    return sorted(worthwhile, key=lambda finding: (not finding.is_saving, -size(finding.stake)))[:_MOST_FINDINGS]


class _Advice:
    def __init__(self, home: Breakdown) -> None:
        self._home, self._summary, self._currency = home, home.summary, home.bill.tariff.currency
        self._parts = [part for part in home.parts if not part.has_stopped]
        self._is_benchmarked = _is_in(home.summary.zone, _BENCHMARKED_COUNTRIES)

    def standby(self) -> Iterator[Finding]:
        watts, summary, bill = self._summary.always_on_w, self._summary, self._home.bill
        if watts is None or watts < (IDLE_LOAD_W.value if self._is_benchmarked else _LEAST_STANDBY_W):
            return
        part = next((part for part in self._parts if part.appliance.name == "always_on"), None)
        kwh = watts * (_KWH_A_YEAR_PER_W if are_yearly(self._home) else summary.hours / 1000)
        whole = (part and self._amount_of(part)) or Amount(kwh, kwh * bill.steady_price)
        step = _times(whole, 10 / watts)
        saved = f"{self._currency.about(step.cost) if self._home.tariff else energy(step.kwh)} {self._span}"
        text = f"Each {power(10)} that you switch off saves {saved}: try set-top boxes, consoles, computers and pumps."
        heading = f"{power(watts)} never switches off"
        if self._is_benchmarked:
            text = f"Homes in one large study idle at {power(IDLE_LOAD_W.value)}, and this is the excess. {text}"
            yield Finding(heading, _times(whole, 1 - IDLE_LOAD_W.value / watts), True, text, part, IDLE_LOAD_W)
        else:
            yield Finding(heading, whole, False, text, part)

    def fridges(self) -> Iterator[Finding]:
        for part in self._parts if self._is_benchmarked else ():
            amount, yearly = self._amount_of(part), part.yearly
            if part.appliance.kind == "fridge" and amount and yearly and yearly.kwh > _WELL_ABOVE * FRIDGE_KWH.value:
                # From the mains, all of a home's fridges and freezers may come out as one.
                check = "Check" if part.appliance.basis == Basis.MEASURED else "If this is just one appliance, check"
                yield Finding(
                    f"{label(part.appliance.name)} uses well above an efficient one",
                    _times(amount, 1 - FRIDGE_KWH.value / yearly.kwh),
                    True,
                    f"It takes {energy(yearly.kwh)} a year, and an efficient fridge-freezer at most"
                    f" {energy(FRIDGE_KWH.value)}. {check} its seals and thermostat, or price a new one.",
                    part,
                    FRIDGE_KWH,
                )

    def better_times(self) -> Iterator[Finding]:
        """With no tariff, what counts is each kWh that is not imported."""
        home = self._home
        moves = moves_of(home.bill if home.tariff else Bill(self._summary, Tariff(Schedule(1))))
        for part in self._parts:
            if (move := moves.get(part.appliance.name)) and move.starts and (amount := self._amount_of(part)):
                is_sunny = move.more_sun_kwh > move.kwh / 10
                stake = Amount(move.more_sun_kwh, move.saving)
                yield Finding(
                    f"{label(part.appliance.name)} could run in the {'sun' if is_sunny else 'cheap hours'}",
                    _times(stake, amount.kwh / move.kwh) if are_yearly(home) else stake,
                    True,
                    self._before_and_after(move, is_sunny),
                    part,
                )

    def largest_unknown(self) -> Iterator[Finding]:
        for part in self._parts:
            if part.appliance.basis == Basis.UNKNOWN and (amount := self._amount_of(part)) and part.habit:
                run = part.habit.typical
                how_long = "nearly all the time" if part.is_steady else f"for {duration(run.duration_s)} at a time"
                text = (
                    f"The largest load with no name draws {power(run.watts.mean())} {how_long}. Its card has the clues."
                )
                yield Finding(f"Find out what {part.appliance.label} is", amount, False, text, part)
                return

    def _before_and_after(self, move: Move, is_sunny: bool) -> str:
        quarter, count = move.starts.most_common(1)[0]
        if 2 * count > move.starts.total():
            start = f"at {quarter // 4:02}:{quarter % 4 * 15:02}"
        else:
            start = "when there was most sun to spare" if is_sunny else "at each day's cheapest time"
        before, after = move.cost / move.runs, move.moved_cost / move.runs
        if not (tariff := self._home.tariff):
            return f"A run now imports {energy(before)} on average. Started {start}, it would import {energy(after)}."
        now, then = self._currency.money(before), self._currency.money(after)
        if now == then:
            saved, net = self._currency.money(move.saving / move.runs), ", with what the export earns"
            return f"Started {start}, a run would save {saved} on average{net if tariff.selling else ''}."
        if not (self._home.is_sunny or self._summary.supply.has("from_battery")):
            return f"A run now costs {now} on average. Started {start}, it would cost {then}."
        net = " The saving allows for the export that this gives up." if is_sunny and tariff.selling else ""
        return f"A run now adds {now} to the import on average. Started {start}, it would add {then}.{net}"

    def _amount_of(self, part: Part) -> Amount | None:
        return part.yearly if are_yearly(self._home) else part.used

    @property
    def _span(self) -> str:
        return "a year" if are_yearly(self._home) else f"in {duration(self._summary.hours * 3600)}"


def _times(amount: Amount, factor: float) -> Amount:
    return Amount(factor * amount.kwh, factor * amount.cost)


def _is_in(zone: tzinfo, countries: tuple[str, ...]) -> bool:
    """The time zone is all that says where a home is."""
    rows = (line.split("\t") for line in (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines())
    return str(zone).startswith(("US/", "Canada/")) or any(row[0] in countries and row[2] == str(zone) for row in rows)
