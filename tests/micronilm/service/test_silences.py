"""Uneven readings become seconds: what a silence means, and what a meter's own word on its health adds."""

from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import micronilm
from micronilm.service.readings.sampler import Sampler
from micronilm.service.readings.series import Role, Rules, Series
from micronilm.table.spans import held_s, kwh_of
from tools.service import policies

A, B = Series(Role.GRID, "a"), Series(Role.GRID, "b")
SOLAR, EXPORT = Series(Role.SOLAR, "solar"), Series(Role.EXPORT, "export")
NOON_S = 12 * 3600


class Seconds:
    def __init__(self, series=(A,), **rules):
        self.watts = {}
        self.sampler = Sampler(series, self._take, Rules(**rules))

    def _take(self, first_s, seconds, flows):
        assert first_s == next(reversed(self.watts), first_s - 1) + 1, "each second comes once, in order"
        self.watts |= dict.fromkeys(range(first_s, first_s + seconds), flows and flows.mains)

    def play(self, readings, until_s):
        """Each is (time, watts) or (time, watts, series). The clock ticks in between, as it does live."""
        events = [(tick + 0.01, None) for tick in range(int(readings[0][0]), until_s + 1, 7)] + [(until_s, None)]
        for now_s, reading in sorted(events + [(one[0], one) for one in readings], key=lambda event: event[0]):
            if reading:
                self.sampler.hear((*reading, A)[2], reading[1], now_s)
            else:
                self.sampler.advance(now_s)
        return self

    @property
    def ws(self):
        return sum(filter(None, self.watts.values()))


def test_a_steady_load_that_is_sent_once_keeps_its_energy():
    assert Seconds().play([(0, 100), (10, 2000), (3610, 100)], 3620).ws == 100 * 20 + 2000 * 3600


def test_it_is_booked_as_it_runs_and_not_only_when_it_ends():
    assert Seconds().play([(0, 2000)], 200).ws == 2000 * 200


def test_a_sensor_that_kept_a_beat_and_dies_is_a_gap():
    seconds = Seconds().play([*((time_s, 2000) for time_s in range(100)), (700, 2000)], 701)
    assert seconds.ws == pytest.approx(2000 * 101, abs=2000 * 2) and seconds.watts[400] is None


def test_a_few_dropped_messages_are_no_gap():
    assert Seconds().play([(time_s, 500) for time_s in range(200) if not 100 < time_s < 150], 200).ws == 500 * 200


def test_a_sensor_on_change_that_is_silent_for_hours_has_died():
    seconds = Seconds(on_change=True).play([(0, 900), (5, 1000), (10, 2000), (20_000, 100)], 20_001)
    assert seconds.watts[300] == 2000 and seconds.watts[320] is seconds.watts[19_999] is None


def test_a_power_cut_is_a_gap_in_the_record_of_an_entity_that_is_never_quiet():
    before = [(time_s, 2000 + time_s % 7) for time_s in range(0, 3600, 10)]
    watts = Seconds(on_change=True, is_recorded=True).play([*before, (7200, 300)], 7210).watts
    assert watts[3500] == 2000 and watts[3700] is watts[7100] is None


def test_hold_s_overrules_both():
    beat = [(time_s, 1000) for time_s in range(50)]
    assert Seconds(hold_s=86_400).play([*beat, (20_000, 0)], 20_000).ws == 1000 * 20_000
    assert Seconds(hold_s=10).play([(0, 1000), (100, 0)], 100).ws == 1000 * 10


def test_unavailable_is_a_gap_at_once():
    assert Seconds().play([(0, 1000), (10, None), (20, 1000)], 30).ws == 1000 * 20


def test_phases_add_up_and_a_quiet_one_is_held():
    busy = [(time_s, 100 + time_s % 2) for time_s in range(1000)]
    assert Seconds((A, B)).play([(0, 50, B), *busy], 1000).ws == 150.5 * 1000


def test_an_idle_phase_does_not_keep_a_dead_meter_alive():
    assert Seconds((A, B), on_change=True).play([(0, 1000), (1, 0, B)], 9000).ws <= 1000 * 300


def test_solar_is_added_back_and_export_taken_off():
    readings = [(0, 300), (10, 2000, SOLAR), (10, 0), (10, 1700, EXPORT), (20, None, SOLAR), (30, 0, EXPORT), (30, 400)]
    readings = [(NOON_S + time_s, *rest) for time_s, *rest in [*readings, (40, 0, SOLAR)]]
    watts = Seconds((A, SOLAR, EXPORT)).play(readings, NOON_S + 50).watts
    assert [watts[NOON_S + second] for second in (5, 15, 25, 35, 45)] == [300, 300, None, None, 400]


def test_a_quiet_phase_comes_back_with_the_meter():
    busy = [(time_s, 100 + time_s % 7) for time_s in [*range(0, 600, 10), *range(20_000, 20_100, 10)]]
    watts = Seconds((A, B)).play([(0, 50, B), *busy], 20_100).watts
    assert watts[10_000] is None and watts[20_050] == 150 + 20_050 % 7


def test_a_phase_that_kept_a_beat_of_its_own_is_not_merely_quiet():
    busy = [(time_s, 100 + time_s % 7) for time_s in range(0, 2000, 10)]
    watts = Seconds((A, B)).play([*busy, *((time_s, 900, B) for time_s in range(0, 500, 10))], 2000).watts
    assert watts[400] == 1001 and watts[1000] is None


def test_a_meter_that_is_set_to_a_slower_beat_loses_one_step():
    readings = [(time_s, 500) for time_s in [*range(0, 600, 10), *range(600, 6001, 300)]]
    assert Seconds().play(readings, 6000).ws == pytest.approx(500 * 5700, abs=500 * 20)


def test_a_meter_that_says_it_is_online_may_be_silent_for_hours_and_one_that_is_offline_is_a_gap_at_once():
    seconds = Seconds()
    seconds.sampler.hear_health(A, True, 0)
    assert seconds.play([(0, 2000)], 4 * 3600).ws == 2000 * 4 * 3600
    seconds.sampler.hear_health(A, False, 4 * 3600)
    assert seconds.play([(4 * 3600 + 100, 50)], 4 * 3600 + 110).ws == 2000 * 4 * 3600 + 500


def test_a_retained_value_does_not_bring_a_dead_meter_to_life():
    seconds = Seconds((A, B))
    seconds.sampler.recall(A, 5000, 0)
    seconds.sampler.recall(B, 50, 0)
    assert seconds.play([(100, 200)], 110).ws == 250 * 10


@pytest.mark.parametrize(("back_s", "booked_s"), [(40, 100), (90, 10)])
def test_a_short_loss_of_the_link_is_bridged_and_a_long_one_is_not(back_s, booked_s):
    seconds = Seconds().play([(0, 1000)], 10)
    seconds.sampler.lose_link(10)
    seconds.sampler.regain_link(back_s)
    seconds.sampler.advance(100)
    assert seconds.ws == 1000 * booked_s


@given(st.lists(st.tuples(st.floats(0.01, 50), st.integers(0, 9000)), min_size=1, max_size=60))
def test_energy_is_kept_at_any_pace(steps):
    times_s = np.cumsum([0, *(step_s for step_s, _ in steps)])
    readings = list(zip(times_s, [*(watts for _, watts in steps), 0], strict=True))
    seconds = Seconds().play(readings, int(times_s[-1]) + 2)
    assert seconds.ws == pytest.approx(sum(step_s * watts for step_s, watts in steps), abs=len(steps) + 1)


def test_it_agrees_with_convert_on_a_home_assistant_export(tmp_path):
    dice = np.random.default_rng(1)
    steps_s = dice.choice([3, 7, 20, 45, 900], 1500, p=[0.3, 0.3, 0.2, 0.19, 0.01])
    steps_s[700] = 5 * 3600
    times_s, states = 1_767_571_200 + np.cumsum(steps_s), dice.integers(100, 3000, 1500).astype(object)
    states[300] = "unavailable"
    stamps = pd.to_datetime(times_s, unit="s").strftime("%Y-%m-%dT%H:%M:%S.000Z")
    export = pd.DataFrame({"entity_id": "sensor.house_power", "state": states, "last_changed": stamps})
    export.to_csv(tmp_path / "history.csv", index=False)
    table = micronilm.read_table(tmp_path / "history.csv")

    readings = [
        (time_s, None if state == "unavailable" else state) for time_s, state in zip(times_s, states, strict=True)
    ]
    live_kwh = Seconds(on_change=True).play(readings, times_s[-1]).ws / 3.6e6
    sure_kwh = states[699] * 300 / 3.6e6  # what was booked before the long silence proved to be an outage
    converted_kwh = kwh_of(table["mains"].to_numpy(), held_s(table["time"].to_numpy()))
    assert live_kwh - sure_kwh == pytest.approx(converted_kwh, rel=0.002)


@pytest.fixture(scope="module", params=["simulated", "houses/redd3", "days/refit9", "more_houses/ukdale1"])
def day(request):
    if request.param == "simulated":
        return policies.a_day_of(micronilm.simulate_home(2, 8), Random(0))
    return policies.a_day_of(pd.read_csv(request.getfixturevalue("shared_data") / f"{request.param}.csv.gz"), Random(0))


@pytest.mark.parametrize("policy", policies.POLICIES)
def test_a_day_comes_within_one_percent_however_it_is_sent_and_a_death_is_a_gap(day, policy):
    readings, died_s = policy(day, Random(1)), day[len(day) // 2][0]
    rules = policies.rules_for(policy)
    assert abs(policies.energy_error(day, [readings], rules)) < 0.01
    dead_s = 1800 if policy in policies.WITH_A_BEAT else 7 * 3600
    assert policies.held_through_a_death_s(readings, died_s, dead_s, rules) < policies.MOST_HELD_S


@pytest.mark.parametrize("seed", range(3))
def test_and_so_it_does_with_a_policy_for_each_phase(day, seed):
    assert abs(policies.energy_error(day, policies.on_phases(day, Random(seed)))) < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_policy_costs_no_more_than_one_silence(day, seed):
    """The first after a beat is given up cannot be told from a death."""
    spans = policies.booked([policies.in_turns(day, Random(seed))], day[-1][0])
    gaps = [first_s for (earlier_s, seconds, _), (first_s, _, _) in pairwise(spans) if first_s > earlier_s + seconds]
    assert len(gaps) <= 2
