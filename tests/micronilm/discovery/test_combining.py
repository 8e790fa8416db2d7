"""Its steps, each alone."""

import pytest

from micronilm.discovery import combining
from micronilm.discovery.draft import Draft
from micronilm.discovery.history import read_history
from micronilm.discovery.labels import blank_learner
from micronilm.discovery.recogniser.features import MEAN
from micronilm.discovery.recogniser.recognising import Recognition
from micronilm.discovery.spool import spooling
from micronilm.home.appliances import Fate, Home
from micronilm.table.frozen import with_frozen
from micronilm.table.zones import zone_called
from nilmcore.discovery import finds
from pulse_trains import mains, table

PROGRAMME = (20_000, 0), (900, 2000), (300, 0), (400, 500)


@pytest.fixture
def draft():
    home = Home(blank_learner(period_s=10))
    with spooling() as spool:
        rows, options = with_frozen([table(mains(*PROGRAMME * 12))]), dict(pulses=True, online=False, solar=False)
        draft = Draft(home, read_history(rows, home.learner, spool, zone_called("UTC"), **options))
    assert len(draft.finds()) == 2
    return draft


def test_the_stages_of_one_appliance_are_joined_and_keep_the_first_number(draft):
    first, second = (draft.home.add(find, find=find) for find in draft.finds())
    combining.join_fragments(draft)
    assert draft.finds() == [first.find] and (second.fate, second.part_of) == (Fate.ABSORBED, first.identity)


def test_but_not_if_the_owner_has_named_one(draft):
    draft.home.add(name="Heater", find=draft.finds()[1])
    combining.join_fragments(draft)
    assert len(draft.finds()) == 2


def test_joined_pulses_are_not_offered_as_a_kind_that_the_recogniser_has_judged(draft, monkeypatch):
    def a_dishwasher_once_joined(learner):
        found = listed(learner)
        return [
            find._replace(suggestion="dishwasher") if len(found) == 1 and not learner.kept else find for find in found
        ]

    listed, use_w = finds.listed, draft.history.minutes.summary[MEAN]
    monkeypatch.setattr("nilmcore.discovery.finds.best", lambda *_: (0, 0))
    monkeypatch.setattr(finds, "listed", a_dishwasher_once_joined)
    combining.with_recogniser(draft.home, draft.history, Recognition([], use_w))
    assert [(one.label, one.candidates) for one in draft.home.listed()] == [("unknown_1", ["dishwasher"])]
