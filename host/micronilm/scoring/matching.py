"""Lines up answers from anywhere with a truth table: its names, and its rows."""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from micronilm.errors import MicronilmError
from micronilm.home.kinds import kind_called, spelled
from micronilm.table.frames import appliance_names
from micronilm.table.spans import Floats, Spans, held_s
from micronilm.wording import listed

_log = logging.getLogger(__name__)

Pairs = Mapping[str, str | Sequence[str]]  # by a column of the truth, the answers that stand for it


def kind_of(column: str) -> str:
    """`Fridge`, `fridge_2` and `freezer` are one kind. What is of no kind that we know goes by its own name."""
    name = re.sub(r"_\d+$", "", spelled(column))
    return kind_called(name) or name


def matched(
    result: pd.DataFrame, truth: pd.DataFrame, pairs: Pairs, plugs: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables, with a column of one name for each appliance that can be scored.

    The user's `pairs` come first, then the answers that `plugs` taught, and the rest go by kind. Where one answer
    stands for several sub-meters, as a recognised fridge does for the freezer too, those are added up.
    """
    said = appliance_names(result)
    metered = [name for name in appliance_names(truth) if truth[name].notna().any()]
    paired = {name: [answers] if isinstance(answers, str) else [*answers] for name, answers in pairs.items()}
    _check_pairs(paired, said, metered)
    spoken_for = {*chain(*paired.values())}
    paired = {name: [name] for name in plugs if name in metered and name not in spoken_for} | paired
    groups: dict[tuple[str, ...], list[str]] = {(name,): answers for name, answers in paired.items()}
    groups |= _by_kind(
        [name for name in metered if name not in paired], [name for name in said if name not in chain(*paired.values())]
    )
    if not groups:
        raise MicronilmError(
            f"no appliance is in both the answers ({listed(said) or 'none'}) and the truth ({listed(metered)}); "
            "say which belong together with --pair TRUTH=ANSWER"
        )
    if unanswered := [name for name in appliance_names(truth) if name not in chain(*groups)]:
        _log.warning(f"Not scored, for want of an answer or of readings: {listed(unanswered)}.")
    answers_w = {
        " + ".join(names): result[answers].sum(axis=1, min_count=1) if answers[1:] else result[answers[0]]
        for names, answers in groups.items()
    }
    result = result.drop(columns=[*chain(*groups.values()), *unanswered], errors="ignore").assign(**answers_w)
    for names in (names for names in groups if len(names) > 1):
        truth = truth.drop(columns=[*names]).assign(**{" + ".join(names): truth[[*names]].sum(axis=1, skipna=False)})
    return result, truth


def _by_kind(metered: list[str], said: list[str]) -> dict[tuple[str, ...], list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for kind in dict.fromkeys(map(kind_of, metered)):
        names, answers = ([name for name in among if kind_of(name) == kind] for among in (metered, said))
        if len(names) > 1 and {*names} <= {*answers}:
            groups |= {(name,): [name] for name in names}
        elif answers:
            groups[tuple(names)] = answers
    return groups


def _check_pairs(pairs: Mapping[str, list[str]], said: list[str], metered: list[str]) -> None:
    answers = [*chain(*pairs.values())]
    for name in pairs.keys() - {*metered}:
        raise MicronilmError(f"{name!r} is not in the truth, which has {listed(metered)}; correct that --pair")
    for name in {*answers} - {*said}:
        raise MicronilmError(f"{name!r} is not among the answers, which are {listed(said)}; correct that --pair")
    for name in (name for name in answers if answers.count(name) > 1):
        raise MicronilmError(f"{name!r} is paired twice, and would count twice; leave out one --pair")


def over_rows_of(truth: pd.DataFrame, result: pd.DataFrame) -> pd.DataFrame:
    """The result's mean over each row of the truth that it mostly covers. Either may have any span and rate."""
    starts_s, times_s, columns = result["time"].to_numpy(), truth["time"].to_numpy(), result.columns.drop("time")
    if len(result) and np.array_equal(starts_s, times_s):
        return result.fillna(0).set_axis(truth.index)
    ends_s, lengths_s = starts_s + held_s(starts_s), held_s(times_s)

    def integrals(watts: Floats) -> Floats:
        spans = Spans(starts_s, ends_s, watts)
        return spans.integral_until(times_s + lengths_s) - spans.integral_until(times_s)

    known_s = integrals(np.ones(len(result))) if len(result) else np.zeros(len(truth))
    if not (covered := known_s >= lengths_s / 2).any():
        raise MicronilmError("the truth and the result share no moment in time; check their `time` columns")
    means_w = {
        name: (integrals(result[name].fillna(0).to_numpy(np.float64))[covered] / known_s[covered]).round(3)
        for name in columns
    }
    return pd.DataFrame({"time": times_s[covered], **means_w}, truth.index[covered], copy=False)
