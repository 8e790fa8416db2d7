"""Recognises the appliances in the history, compiles a model, and sets it against the one in use."""

import numpy as np
import pandas as pd

from micronilm.discovery.api import discover
from micronilm.errors import MicronilmError, NothingToLearn
from micronilm.home.appliances import Home
from micronilm.home.file import load_home, write_home
from micronilm.models.compiler.build import compile
from micronilm.models.decoding import run
from micronilm.models.model_file import ModelFile
from micronilm.profiles import DEFAULT_BOARD
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import Answer, Job
from micronilm.service.jobs.tables import PERIOD_S, hides_panels, lacking_solar, pieces_of, renamed
from micronilm.service.state import HISTORY, HOME, MODEL, WORK
from micronilm.table.flows import carried_names, supply_of
from micronilm.table.frames import appliance_names
from micronilm.table.units import DAY_S, HOUR_S
from micronilm.wording import counted, duration

_RECENT_HOURS = 28 * 24
_HOURS_OF_A_CHANGED_HOME = 7 * 24
_HOURS_OF_A_PLUG = 14 * 24
_HOURS_AROUND_A_MARK = 12
_MOST_HOURS = 90 * 24  # it bounds the memory
_JUDGED_ROWS = 3 * DAY_S // PERIOD_S
_NOTHING_RECOGNISED = (
    "no appliance was recognised, which takes two days of readings a few minutes apart or closer; "
    "wait for more, add plugs, or name a load on the page"
)


def learn(job: Job) -> Answer:
    history, work = History(job.state / HISTORY), job.state / WORK
    home = load_home(work / HOME)
    hours = _hours_to_learn(job, history, home)
    pieces = list(pieces_of(job, hours, job.plugs))
    if not pieces:
        raise MicronilmError("the history has no readings from the last years; check this computer's clock")
    table = pd.concat(pieces, ignore_index=True).dropna(axis=1, how="all")
    supply = lacking_solar(supply_of(table)) if hides_panels(job, hours) else table[["time", MAINS]]
    found = discover(supply, finds=home, timezone=job.timezone, region=job.region)
    table = table.drop(columns=carried_names(table)).assign(mains=found.table[MAINS].to_numpy())
    board = DEFAULT_BOARD if job.is_for_a_board else "host"  # every board has room for the default's
    try:
        model = compile(table, finds=found, fill=True, board=board, timezone=job.timezone)
    except NothingToLearn as error:
        raise MicronilmError(_NOTHING_RECOGNISED) from error
    learned = f"{counted(len(model.core.names), 'appliance')} from {duration(len(table) * PERIOD_S)}"
    assert found.home
    if job.parts and not job.owner_spoke:
        recent = table[-_JUDGED_ROWS:].set_index("time")
        labels = recent.combine_first(found.table.set_index("time")).loc[recent.index].reset_index()
        labels.attrs = table.attrs
        labels = labels.rename(
            columns={one.label: one.short_label for one in found.finds if one.short_label not in labels}
        )
        now_called = {part: found.home.whole(found.home[number]).short_label for part, number in job.parts.items()}
        if is_worse(model, ModelFile.load(job.state / MODEL), now_called, labels):
            return Answer(words=f"Kept the model: a new one, of {learned}, did worse on the last three days")
    write_home(work / HOME, found.home)
    model.save(work / MODEL)
    return Answer(words=f"Learned {learned}", has_model=True)


def is_worse(new: ModelFile, old: ModelFile, now_called: dict[str, str], labels: pd.DataFrame) -> bool:
    """Whether it misassigns more of the labels' energy. What a model lacks it is taken to call 0 W."""
    mains, known = labels[["time", MAINS]], appliance_names(labels)
    results = run(new, mains), renamed(run(old, mains), now_called)
    judged = sorted({*new.core.names, *now_called.values()})
    truth_w = labels[known].reindex(columns=judged, fill_value=0).to_numpy()
    new_w, old_w = (
        np.nansum(np.abs(each.reindex(columns=judged, fill_value=0).to_numpy() - truth_w)) for each in results
    )
    return bool(new_w > old_w)


def _hours_to_learn(job: Job, history: History, home: Home) -> list[int]:
    """The latest ones, and older ones in which a plug or the owner says what ran."""
    stored = history.hours(MAINS, job.now_s)
    wanted = set(stored[-(_HOURS_OF_A_CHANGED_HOME if job.home_changed else _RECENT_HOURS) :])
    for plug in job.plugs:
        wanted.update(history.hours(plug, job.now_s)[-_HOURS_OF_A_PLUG:])
    for mark in home.marks:
        first, last = mark.since_s // HOUR_S, mark.until_s // HOUR_S
        wanted.update(range(first - _HOURS_AROUND_A_MARK, last + _HOURS_AROUND_A_MARK + 1))
    return sorted(wanted.intersection(stored))[-_MOST_HOURS:]
