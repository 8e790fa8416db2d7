"""Decides once which kinds a home has, and then asks the network again with that known."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from micronilm.discovery.recogniser.confidence import clues_of
from micronilm.discovery.recogniser.estimating import Estimate, estimated
from micronilm.discovery.recogniser.features import MEAN, PERIOD, Floats, Sky
from micronilm.discovery.recogniser.minutes import Minutes
from micronilm.discovery.recogniser.scales import MINUTES, QUARTERS
from micronilm.discovery.recogniser.ticks import Ticks, in_quarters
from micronilm.discovery.recogniser.weights import Weights
from micronilm.home.kinds import LARGE, SLOWEST_PERIOD_S, STRANGER
from micronilm.table.units import DAY_S

FEWEST_MINUTES = 2 * 1440 - 60  # two days, less a gap or two
SURE = 0.6  # the confidence from which a kind is named
_WORTH_DESCRIBING = 0.25
_SURE_OF_A_HOME = 0.8  # fine readings of a home show something this clearly; random levels may pass for one kind
_LEAST_UNSURE_SHARE = 0.02  # of the mains
_LEAST_LARGE_SHARE = 0.03  # over months, some hours will always look like a car or a heater
FINEST_SLOW_PERIOD_S = 450
_MOST_SURVEYED_DAYS = 90
_SURVEY_WINDOWS, _ANSWER_WINDOWS = 12, 36

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Recognised:
    kind: str
    confidence: float
    watts: Floats  # in each minute
    rivals: list[str]  # the other kinds that the network thought of while it ran


@dataclass(frozen=True)
class Recognition:
    appliances: list[Recognised]  # that the home has or may have, in the order of the network's outputs
    use_w: Floats  # in each minute: the mains, and under panels that have no meter an estimate of it


@dataclass(frozen=True)
class Survey:
    """A first look, with nothing known but the owner's word."""

    ticks: Ticks
    estimate: Estimate
    clues: Floats


def recognise(
    minutes: Minutes, sky: Sky, weights: Weights, has: Collection[str] = (), lacks: Collection[str] = ()
) -> Recognition:
    """Minutes that were read finely go to one network, and the rest to the other. A history may have both."""
    recogniser = Recogniser(minutes, sky, weights)
    owned, lacking = np.isin(weights.kinds, list(has)), np.isin(weights.kinds, list(lacks))
    is_fine = minutes.summary[PERIOD] <= FINEST_SLOW_PERIOD_S
    if is_fine.sum() < FEWEST_MINUTES and not is_fine.all():
        is_fine[:] = False
    found: dict[str, Recognised] = {}
    use_w = minutes.summary[MEAN].copy()
    for chosen, finely in (is_fine, True), (~is_fine, False):
        if chosen.any():
            proved = np.isin(weights.kinds, [one.kind for one in found.values() if one.confidence >= SURE])
            part = recogniser.recognise(chosen, finely, owned | proved, lacking)
            use_w[chosen] = part.use_w
            for one in part.appliances:
                whole = found.setdefault(one.kind, replace(one, watts=np.zeros(len(use_w), np.float32)))
                whole.watts[chosen] = one.watts
                found[one.kind] = replace(whole, confidence=max(whole.confidence, one.confidence))
    return Recognition([found[kind] for kind in weights.kinds if kind in found], use_w)


class Recogniser:
    """`chosen` is always some of the history's minutes, and `finely` says which network they are for."""

    def __init__(self, minutes: Minutes, sky: Sky, weights: Weights) -> None:
        self._sky, self._weights, self._kinds = sky, weights, np.array(weights.kinds)
        self._minutes = Ticks.of(MINUTES, minutes.starts_s, minutes.summary)
        self._quarters, self._quarter_of = in_quarters(minutes.starts_s, minutes.summary)
        self._is_kind = self._kinds != STRANGER

    def survey(self, chosen: Mask, finely: bool, said: Floats) -> Survey:
        """The network of quarters always sees the whole history, and for fine readings gives a second opinion."""
        weeks = self._estimated(self._quarters, said, _SURVEY_WINDOWS)
        if not finely:
            return Survey(self._quarters, weeks, clues_of(weeks, self._quarters, self._sky))
        sampled = chosen & _spread_sample(self._minutes, chosen)
        ticks = self._minutes.only(sampled)
        estimate = self._estimated(ticks, said, _SURVEY_WINDOWS)
        return Survey(ticks, estimate, clues_of(estimate, ticks, self._sky, weeks.at(self._quarter_of[sampled])))

    def recognise(self, chosen: Mask, finely: bool, owned: Mask, lacking: Mask) -> Recognition:
        period_s = np.median(self._minutes.summary[PERIOD][chosen])
        shows = np.array([period_s <= SLOWEST_PERIOD_S.get(kind, np.inf) for kind in self._kinds])
        possible = self._is_kind & ~lacking
        survey = self.survey(chosen, finely, owned.astype(np.float32) - lacking)
        shares = survey.estimate.running_w.mean(axis=0) / max(1, survey.estimate.use_w.mean())
        is_large = np.isin(self._kinds, LARGE)
        is_slight = is_large & (shares < _LEAST_LARGE_SHARE)
        confidence = expit(survey.clues @ self._weights.slopes[survey.ticks.scale]) * (shows & possible & ~is_slight)
        if finely and confidence.max() < _SURE_OF_A_HOME and not owned.any():
            confidence /= 2
        named = owned | (confidence >= SURE)
        # The load of a large kind that is lacked is still there, and may be the unknown one.
        ruled_out = np.where(lacking, ~is_large, shows & (confidence < _WORTH_DESCRIBING))
        ticks = self._minutes.only(chosen) if finely else self._quarters
        estimate = self._estimated(ticks, np.where(named, 1, -1.0 * ruled_out), _ANSWER_WINDOWS)

        def in_minutes(watts: Floats) -> Floats:
            return watts.copy() if finely else _by_row(watts, ticks)[self._quarter_of[chosen]]

        least_unsure = _LEAST_UNSURE_SHARE * estimate.use_w.sum(dtype=np.float64)
        appliances = []
        for k, watts in self._loads(estimate, named, ~ruled_out & shows, ~lacking).items():
            watts = watts * shows[k]
            if owned[k] or watts.sum(dtype=np.float64) > (0 if named[k] else least_unsure):
                rivals = self._rivals(survey, ticks, watts, shows & possible & (self._kinds != self._kinds[k]))
                appliances.append(Recognised(str(self._kinds[k]), float(confidence[k]), in_minutes(watts), rivals))
        return Recognition(appliances, in_minutes(estimate.use_w))

    def _loads(self, estimate: Estimate, named: Mask, unsure: Mask, allowed: Mask) -> dict[int, Floats]:
        """By kind. Large loads that are not named are look-alikes, and so one load, under the likeliest's number."""
        doubted = np.isin(self._kinds, [*LARGE, STRANGER]) & ~named
        loads = {k: estimate.running_w[:, k] for k in np.flatnonzero((named | unsure) & ~doubted).tolist()}
        loads[int(np.where(doubted & allowed, estimate.watts.sum(axis=0), -1).argmax())] = estimate.together(doubted)
        return loads

    def _estimated(self, ticks: Ticks, hints: Floats, windows: int) -> Estimate:
        on_w = np.array([*self._weights.on_w.values()], np.float32)
        hints = (hints * self._is_kind).astype(np.float32)
        return estimated(ticks, self._sky, hints, self._weights.networks[ticks.scale], on_w, windows)

    def _rivals(self, survey: Survey, ticks: Ticks, watts: Floats, eligible: Mask) -> list[str]:
        surveyed_w = watts[ticks.starts_s.searchsorted(survey.ticks.starts_s)]
        shared = np.minimum(surveyed_w[:, None], survey.estimate.watts).sum(axis=0) * eligible
        return [str(self._kinds[k]) for k in np.argsort(-shared)[:2] if shared[k] > 0.1 * surveyed_w.sum()]


def _spread_sample(minutes: Ticks, chosen: Mask) -> Mask:
    """Of a long history, stretches of three days from every season."""
    stretches = np.cumsum(np.diff(minutes.starts_s // (3 * DAY_S), prepend=0).astype(bool) & chosen)
    return np.asarray(stretches % -(-chosen.sum() // (_MOST_SURVEYED_DAYS * MINUTES.day_ticks)) == 0)


def _by_row(watts: Floats, quarters: Ticks) -> Floats:
    """The quarters of one slow row share its mean, since nothing tells them apart."""
    per_row = (quarters.summary[PERIOD] / QUARTERS.tick_s).round().astype(np.int64)
    is_slow = per_row > 1
    numbers = (quarters.starts_s - quarters.starts_s[is_slow.argmax()]) // QUARTERS.tick_s
    rows = np.cumsum(np.diff(numbers // per_row * per_row, prepend=numbers[0] - 4) != 0) - 1
    return np.asarray((np.bincount(rows, watts) / np.bincount(rows))[rows], np.float32)
