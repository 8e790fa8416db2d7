"""The report's figures for its last day, which the live page goes on from."""

from micronilm.home.appliances import Home
from micronilm.reporting.bill import Bill
from micronilm.reporting.summary import Summary
from micronilm.reporting.tariff import Tariff
from micronilm.service.jobs.tally import by_key, key_of
from micronilm.service.journal import EXPORTED
from micronilm.service.today import IMPORTED, Reported, midnight_s
from micronilm.table.flows import BATTERY, SOLAR
from micronilm.table.units import JOULES_PER_WH

_FLOWS = {IMPORTED: "imported", EXPORTED: "exported", SOLAR: "made", BATTERY: "discharged"}
_MOST_RUNS = 500
_GOES_ON_S = 60  # a run that ends this near the last reading may not be over


def last_day(summary: Summary, tariff: Tariff | None, home: Home | None) -> Reported:
    until_s = int(summary.end.timestamp())
    since_s = midnight_s(until_s - 1, summary.zone)
    rows, cost = summary.quarters_s >= since_s, None
    if tariff and (bill := Bill(summary, tariff)).is_priced[rows].all():
        cost = tariff.currency.money(bill.total_in(rows))
    runs = [
        (int(key), int(first_s), int(end_s), round(joules / JOULES_PER_WH))
        for name, its in summary.runs.items()
        if (key := key_of(name, home)).isdecimal()
        for first_s, end_s, joules in zip(its.starts_s, its.ends_s, its.joules, strict=True)
        if since_s < end_s < until_s - _GOES_ON_S
    ]
    return Reported(
        since_s=since_s,
        until_s=until_s,
        read_s=round(summary.quarters_seen_s[rows].sum()),
        wh={str(key): 1000 * kwh for key, kwh in by_key(summary.by_quarter[rows], home).sum().items()},
        flows_wh={flow: 1000 * summary.supply.flows[name][rows].sum() for flow, name in _FLOWS.items()},
        cost=cost,
        runs=sorted(runs, key=lambda run: run[1])[-_MOST_RUNS:],
    )
