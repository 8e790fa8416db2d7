import numpy as np

from micronilm.models.compiler.run_rules import learned_rules
from micronilm.table.spans import Spans

WASH = [2000] * 20 + [200] * 30


def rules_for(answers, kind="washing_machine"):
    """Ten days with a wash at midnight, on each of which the model answers so."""
    days_w = np.array([np.pad(day, (0, 1440 - len(day))) for day in (WASH, answers)])
    starts_s = 60 * np.arange(14_400)
    return learned_rules(Spans(starts_s, starts_s + 60, np.tile(days_w, 10)), 0, kind)


def test_good_answers_keep_the_usual_rules():
    assert rules_for(WASH) == (25, 77, 900, True)


def test_the_least_energy_rises_above_what_is_mistaken_for_it():
    assert 133 < rules_for(WASH + ([0] * 200 + [2000] * 4) * 3).least_wh < 400


def test_an_appliance_whose_events_would_mostly_be_false_gives_none():
    assert rules_for(WASH + [0] * 200).tells and not rules_for((WASH + [0] * 200) * 3).tells


def test_a_fridge_tells_nothing_and_rests_briefly():
    assert rules_for(WASH, "fridge")[2:] == (60, False)
