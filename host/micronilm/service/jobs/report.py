"""The report over the whole history."""

from datetime import datetime, tzinfo
from functools import partial

from micronilm.errors import MicronilmError
from micronilm.home.appliances import Home
from micronilm.home.file import load_home
from micronilm.reporting.api import summarize
from micronilm.reporting.render import Host, PastAlert, render
from micronilm.service.alerts.words import sentence
from micronilm.service.jobs import Answer, Job
from micronilm.service.jobs.past import past_of
from micronilm.service.jobs.tally import write_tally
from micronilm.service.jobs.tariffs import tariffs_for
from micronilm.service.jobs.today import last_day
from micronilm.service.state import HOME, REPORT, WORK

_TITLE = "Where our electricity went"


def write_report(job: Job) -> Answer:
    """Its words are a problem with the prices, which leaves the report without costs."""
    home = load_home(job.state / HOME) if (job.state / HOME).exists() else None
    with past_of(job, home) as (results, finds):
        summary, problem = summarize(results, timezone=job.timezone, finds=finds), ""
    drawn = partial(render, summary, _TITLE, host=Host(), alerts=_alerts(job, home, summary.zone) if home else ())
    try:
        tariffs = tariffs_for(job)
        page = drawn(next(iter(tariffs), None), rivals=tariffs[1:])
        today = last_day(summary, next(iter(tariffs), None), home)
    except MicronilmError as error:
        page, problem = drawn(None), f"the report has no costs: {error}"
        today = last_day(summary, None, home)
    (job.state / WORK / REPORT).write_text(page, "utf-8")
    if job.tally_from_s is not None:
        write_tally(job, summary, home)
    return Answer(words=problem, today=today)


def _alerts(job: Job, home: Home, zone: tzinfo) -> list[PastAlert]:
    moment = partial(datetime.fromtimestamp, tz=zone)
    return [
        PastAlert(moment(one.since_s), moment(one.until_s) if one.until_s else None, sentence(one, home))
        for one in job.alerts
    ]
