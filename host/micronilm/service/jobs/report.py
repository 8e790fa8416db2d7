"""The report over the whole history, as the model in use sees it."""

from collections.abc import Iterator

import pandas as pd

from micronilm.discovery.solar import with_solar
from micronilm.errors import MicronilmError
from micronilm.home.appliances import result_key
from micronilm.home.file import load_home
from micronilm.models.decoding import Decoding
from micronilm.models.model_file import ModelFile
from micronilm.reporting.api import summarize
from micronilm.reporting.render import Host, render
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Answer, Job
from micronilm.service.jobs.booked import with_booked_parts
from micronilm.service.jobs.tables import hides_panels, lacking_solar, pieces_of
from micronilm.service.jobs.tally import write_tally
from micronilm.service.jobs.tariffs import tariffs_for
from micronilm.service.jobs.today import last_day
from micronilm.service.state import HISTORY, HOME, MODEL, REPORT, WORK
from micronilm.table.flows import GRID, LACKS_SOLAR, SOLAR, lacks_solar, load_name
from micronilm.table.frames import peeked

_TITLE = "Where our electricity went"


def write_report(job: Job) -> Answer:
    """Its words are a problem with the prices, which leaves the report without costs."""
    results = _results(job)
    home = load_home(job.state / HOME) if (job.state / HOME).exists() else None
    if home:
        first, results = peeked(results if job.parts else with_booked_parts(job, home, results))
        parts = job.parts or {one.label: one.identity for one in home.listed()}
        home.remember(result_key(first), {load_name(part): number for part, number in parts.items()})
    summary, problem = summarize(results, timezone=job.timezone, finds=home), ""
    try:
        tariffs = tariffs_for(job)
        page = render(summary, _TITLE, next(iter(tariffs), None), rivals=tariffs[1:], host=Host())
        today = last_day(summary, next(iter(tariffs), None), home)
    except MicronilmError as error:
        page, problem = render(summary, _TITLE, None, host=Host()), f"the report has no costs: {error}"
        today = last_day(summary, None, home)
    (job.state / WORK / REPORT).write_text(page, "utf-8")
    if job.tally_from_s is not None:
        write_tally(job, summary, home)
    return Answer(words=problem, today=today)


def _results(job: Job) -> Iterator[pd.DataFrame]:
    """An export that no inverter or estimate explains is decoded as it was live. The report then says what it lacks."""
    history = History(job.state / HISTORY)
    hours, flows = history.hours(MAINS, job.now_s), history.flows()
    pieces, is_unexplained = pieces_of(job, hours, {}), False
    if hides_panels(job, hours):
        pieces = with_solar(map(lacking_solar, pieces))
    elif GRID in flows and SOLAR not in flows:
        is_unexplained = any(map(_lacks_solar, pieces_of(job, hours, {})))
    if job.parts:
        pieces = Decoding(ModelFile.load(job.state / MODEL)).results(pieces)
    return map(lacking_solar, pieces) if is_unexplained else pieces


def _lacks_solar(piece: pd.DataFrame) -> bool:
    del piece.attrs[LACKS_SOLAR]
    return lacks_solar(piece)
