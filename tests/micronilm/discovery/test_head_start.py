import io

import pytest

from micronilm.home.appliances import Appliance, Home
from micronilm.home.file import load_home
from micronilm.home.head_start import head_start, keep_suggestion, learner_bytes, merge
from nilmcore.discovery import finds, saved
from nilmcore.discovery.learner import Learner
from nilmcore.sections import ModelError, read_sections
from pulse_trains import FRIDGE, KETTLE, feed, labels


@pytest.fixture
def learner():
    learner = Learner(10, "real")
    feed(learner, *FRIDGE * 9, *KETTLE * 3)
    return learner


def test_merged_finds_are_booked_as_one_that_has_no_name(learner):
    assert merge(learner, [2, 1]) == 2
    assert feed(learner, *FRIDGE, *KETTLE) == {"unknown_2": 150} and finds.listed(learner)[0].name == ""


def test_a_board_is_given_what_the_owner_said_and_the_home_keeps_its_finds(learner):
    home = Home(learner, [Appliance(7, find=1), Appliance(8, find=2)])
    home.name(8, "冷" * 32)
    assert labels(head_start(home))[1] == "冷" * 14 + "…8"
    home.name(7, "冷" * 32)
    assert [find.identity for find in finds.listed(head_start(home))] == [2]
    home.undo(7)
    home.forget(8)
    assert [(find.identity, find.name) for find in finds.listed(head_start(home))] == [(1, "")]
    assert [(find.identity, find.name) for find in finds.listed(learner)] == [(1, ""), (2, "")]


def test_a_kept_suggestion_outlasts_saving_and_probation(learner):
    keep_suggestion(learner, 2, "tea urn", 93)
    board = saved.load(read_sections(io.BytesIO(learner_bytes(learner))), 5, "apparent")
    feed(board, *KETTLE * 3)
    (find,) = finds.listed(board)
    assert (find.label, find.confidence, find.name) == ("tea urn_2", 93, "")


@pytest.mark.parametrize(("position", "value"), [(0, "x"), (2, "-"), (5, "\t")])
def test_a_damaged_suggestion_is_refused(learner, position, value):
    keep_suggestion(learner, 2, "kettle", 93)
    learner.kept[position] = ord(value)
    with pytest.raises(ModelError, match="KEPT"):
        saved.load(saved.sections(learner))


def test_a_boards_file_shows_the_names_that_are_on_probation(learner, tmp_path):
    finds.name(learner, 2, "tea")
    (tmp_path / "finds.nilm").write_bytes(learner_bytes(saved.load(saved.sections(learner), 5, "apparent")))
    assert [column.label for column in load_home(tmp_path / "finds.nilm").listed()] == ["unknown_1", "tea"]
