"""Runs a pilot model on rows that it never saw, to choose the real model's settings and to say how good it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from micronilm.models.batch import Ints, decoded
from micronilm.models.closeness import is_close
from micronilm.models.compiler.hmm import Sections
from micronilm.models.compiler.trees.forests import Plan
from micronilm.models.compiler.trees.recording import Mask, Recording
from micronilm.models.compiler.trees.rules import NOMINAL_TRUST, USUAL_QUANTILE, USUAL_TRANSITION_WEIGHT, Rules
from micronilm.models.compiler.trees.states import States
from micronilm.models.model_file import NOT_SCORED, ModelFile
from nilmcore.model.trees.beliefs import DOUBTS
from nilmformats.container import build_container

_STRETCHES = 3
_HELD_SHARE = 0.25
_MOST_HELD_DECISIONS = 36_000
_READINGS_A_DECISION = 8  # at most, in a fast recording

# The usual choice comes first.
_TRANSITION_WEIGHTS = (USUAL_TRANSITION_WEIGHT, 0, 1 / 8)
_QUANTILES = (USUAL_QUANTILE, 0.52, 0.76)
_GUESSED_LIFT = 0.05  # labels that no plug measured miss runs, so a lesser belief in one is enough
_TOTAL_WEIGHT = 0.25  # of an error in an appliance's kWh, against one in its readings
_CLEAR_GAIN = 0.01  # what another transition weight must gain
_LUCK = 0.3  # what another setting must gain for an appliance that ran for one hour
_LEAST_MERIT = 0.5
_FAIR_TRIAL_S = 3 * 3600  # a state must last this long to be given up as never found
_DRIFT = 0.25  # errors come in long spells, so in later weeks the classes of doubt differ less than they did here
_LATER_ODDS = 0.8  # and habits change, so an answer's odds of being close are lower than they were here
_MOST_TRUST_ON = 0.95
_PRIOR_S = 3600  # a class of confidence seen for less than this leans on the other appliances'

_Errors = NDArray[np.float64]


def held_out_rows(recording: Recording) -> Mask:
    """The end of each third of the recording, so that an appliance used in one week only is still tested."""
    decisions = _MOST_HELD_DECISIONS * np.clip(60 // recording.period_s, 1, _READINGS_A_DECISION)
    share = min(_HELD_SHARE, decisions / len(recording))
    return np.arange(len(recording)) * _STRETCHES / len(recording) % 1 >= 1 - share


@dataclass(frozen=True)
class Trial:
    pilot: Sections
    held: Recording

    def choose_rules(self) -> Rules:
        rules = Rules.usual(len(self.held.parts_w))
        costs = [self._errors(self._watts(replace(rules, transition_weight=w))).sum() for w in _TRANSITION_WEIGHTS]
        rules = replace(rules, transition_weight=_TRANSITION_WEIGHTS[_clear_winner(np.array(costs), _CLEAR_GAIN)])
        lifts = _GUESSED_LIFT * self.held.misses_runs
        costs = []
        for quantile in _QUANTILES:
            watts = self._watts(replace(rules, quantiles=quantile + lifts))
            costs.append(self._errors(watts) + _TOTAL_WEIGHT * np.abs(np.nansum(watts - self.held.parts_w, axis=1)))
        rules = replace(rules, quantiles=np.take(_QUANTILES, _clear_winner(np.array(costs), self._margins())) + lifts)
        return replace(rules, trust=self._calibrated(rules))

    def revise(self, plans: Sequence[Plan], rules: Rules) -> list[Plan]:
        """Take away what did not help an appliance: the clock, a state that was never found, and some of its trees."""
        watts = self._watts(rules)
        errors, energy = self._errors(watts), self._energy()
        clockless = replace(self, held=replace(self.held, minutes=np.full(len(self.held), -1, np.int32)))
        uses_clock = _clear_winner(np.array([errors, self._errors(clockless._watts(rules))]), self._margins()) == 0
        skill = np.where(energy > 0, 1 - errors / energy.clip(min=1), 1)
        merits = np.clip(_LEAST_MERIT + skill, _LEAST_MERIT, 1)
        return [
            Plan(self._found_states(plan.states, watts[index], index), bool(uses_clock[index]), merits[index])
            for index, plan in enumerate(plans)
        ]

    def scores(self, rules: Rules) -> NDArray[np.uint16]:
        """For each appliance in thousandths: misassigned energy, then estimated over true energy."""
        watts, energy = self._watts(rules), self._energy()
        estimated = np.where(np.isnan(self.held.parts_w), 0, watts).sum(axis=1)
        ratios = np.column_stack([self._errors(watts) / 2, estimated]) / energy.clip(min=1)[:, None]
        thousandths = np.rint(1000 * ratios).clip(max=NOT_SCORED - 1)
        return np.where(energy[:, None] > 0, thousandths, NOT_SCORED).astype(np.uint16).ravel()

    def _found_states(self, states: States, watts: Ints, appliance: int) -> States:
        """Each middle state that lasted for hours and was never named joins the one below."""
        true, said = states.of(self.held.parts_w[appliance]), states.of(watts.astype(np.float32))
        for state in range(len(states.levels_w) - 2, 0, -1):
            if (true == state).sum() * self.held.period_s > _FAIR_TRIAL_S and state not in said[true == state]:
                states = States(np.delete(states.cuts_w, state - 1), np.delete(states.levels_w, state))
        return states

    def _margins(self) -> _Errors:
        """The gain that each appliance must show. Luck decides more when its energy comes from few hours of use."""
        hour = np.arange(len(self.held)) * self.held.period_s // 3600
        hourly = np.array([np.bincount(hour, np.nan_to_num(part_w)) for part_w in self.held.parts_w]) + 1e-6
        busy_hours = hourly.sum(axis=1) ** 2 / (hourly**2).sum(axis=1)
        return np.asarray(_LUCK / np.sqrt(busy_hours))

    def _calibrated(self, rules: Rules) -> NDArray[np.float64]:
        """How often the answer was close, by appliance, off or on, and class of doubt."""
        # With each class's number in place of its confidence, the decoder says which class it used.
        numbers = np.broadcast_to(np.arange(2 * DOUBTS).reshape(2, DOUBTS) / 100, rules.trust.shape)
        watts, classes = np.split(self._answers(replace(rules, trust=numbers)), 2)
        seen, close = (
            np.reshape([np.bincount(*own, 2 * DOUBTS) for own in zip(classes, counted, strict=True)], numbers.shape)
            for counted in (~np.isnan(self.held.parts_w), is_close(watts, self.held.parts_w))
        )
        prior = max(_PRIOR_S / self.held.period_s, 10)
        pooled = (close.sum(axis=0) + prior * NOMINAL_TRUST) / (seen.sum(axis=0) + prior)
        overall = (close.sum(axis=2, keepdims=True) + prior / 2) / (seen.sum(axis=2, keepdims=True) + prior)
        trust = (1 - _DRIFT) * (close + prior * pooled) / (seen + prior) + _DRIFT * overall
        trust *= _LATER_ODDS / (1 - trust + _LATER_ODDS * trust)
        return np.asarray(np.minimum(trust, [[1.0], [_MOST_TRUST_ON]]))

    def _answers(self, rules: Rules) -> Ints:
        model, held = ModelFile(build_container(rules.applied_to(self.pilot))).core, self.held
        return decoded(model, held.minutes, held.mains_w, held.follows_gap, 2 * len(held.parts_w))

    def _watts(self, rules: Rules) -> Ints:
        return self._answers(rules)[: len(self.held.parts_w)]

    def _errors(self, watts: Ints) -> _Errors:
        return np.asarray(np.nansum(np.abs(watts - self.held.parts_w), axis=1))

    def _energy(self) -> _Errors:
        return np.asarray(np.nansum(self.held.parts_w, axis=1, dtype=np.float64))


def _clear_winner(costs: _Errors, margin: float | _Errors) -> NDArray[np.int64]:
    """The cheapest option along the first axis. The first is the usual one, which stands unless beaten by `margin`."""
    return np.where(costs.min(axis=0) < costs[0] * (1 - margin), costs.argmin(axis=0), 0)
