"""Puts the board's metering together on the host, from whatever was saved."""

from datetime import datetime, tzinfo
from os import PathLike

from metering import finds_reader, ledger_reader
from metering._host import Storage
from metering.discovery_engine import DiscoveryEngine
from metering.ledger import Ledger
from metering.view import View
from micronilm.discovery.labels import blank_learner
from nilmcore.discovery import saved


def resume_ledger(storage: Storage, view: View) -> Ledger:
    ledger, intact = ledger_reader.resume(storage)
    if not intact:
        view.complain(ledger_reader.DAMAGED, ledger_reader)
    return ledger


def resume_discovery(storage: Storage, view: View, region: str | PathLike[str], period_s: int) -> DiscoveryEngine:
    problems: list[str] = []
    blank = saved.sections(blank_learner(region, period_s, view.quantity))
    engine = finds_reader.resume(storage, blank, period_s, view.quantity, problems)
    for problem in problems:
        view.complain(problem, problem)
    return engine


def utc_offset_min(unix_s: int, zone: tzinfo) -> int:
    offset = datetime.fromtimestamp(unix_s, zone).utcoffset()
    return int(offset.total_seconds()) // 60 if offset else 0
