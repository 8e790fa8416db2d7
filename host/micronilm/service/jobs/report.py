"""The report over the whole history, as the model in use sees it."""

from collections.abc import Iterator

import pandas as pd

from micronilm.discovery.home import Column
from micronilm.discovery.homefile import load_home
from micronilm.errors import MicronilmError
from micronilm.models.decoding import Decoding
from micronilm.models.model_file import ModelFile
from micronilm.reporting.api import summarize
from micronilm.reporting.render import Host, render
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Answer, Job
from micronilm.service.jobs.tables import pieces_of, renamed
from micronilm.service.jobs.tariffs import tariffs_for
from micronilm.service.state import HISTORY, HOME, MODEL, REPORT, WORK
from micronilm.table.flows import GRID, LACKS_SOLAR, SOLAR, lacks_solar

_TITLE = "Where our electricity went"


def write_report(job: Job) -> Answer:
    """Its words are a problem with the prices, which leaves the report without costs."""
    home = load_home(job.state / HOME) if job.names and (job.state / HOME).exists() else None
    if home:  # what a plug taught is no guess, whatever else once had its name
        home.columns[:0] = [Column(0, name=name) for name in job.plugs.values()]
    summary, problem = summarize(_results(job), timezone=job.timezone, finds=home), ""
    try:
        tariffs = tariffs_for(job)
        page = render(summary, _TITLE, next(iter(tariffs), None), rivals=tariffs[1:], host=Host())
    except MicronilmError as error:
        page, problem = render(summary, _TITLE, None, host=Host()), f"the report has no costs: {error}"
    (job.state / WORK / REPORT).write_text(page, "utf-8")
    return Answer(words=problem)


def _results(job: Job) -> Iterator[pd.DataFrame]:
    """A meter that exports, with no inverter given, is decoded as it was live. The report then says what it lacks."""
    history = History(job.state / HISTORY)
    hours, flows = history.hours(MAINS, job.now_s), history.flows()
    hides_the_sun = GRID in flows and SOLAR not in flows and any(map(_lacks_solar, pieces_of(job, hours, {})))
    pieces = pieces_of(job, hours, {})
    if job.names:
        decoding = Decoding(ModelFile.load(job.state / MODEL))
        pieces = (renamed(result, job.names) for result in decoding.results(pieces))
    for piece in pieces:
        piece.attrs[LACKS_SOLAR] = hides_the_sun
        yield piece


def _lacks_solar(piece: pd.DataFrame) -> bool:
    del piece.attrs[LACKS_SOLAR]
    return lacks_solar(piece)
