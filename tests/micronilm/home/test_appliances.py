"""What the owner's words do to a home, with no readings."""

import io
import random
import unicodedata
from contextlib import suppress

import pytest

from micronilm import MicronilmError
from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Fate, Home
from micronilm.home.file import home_bytes, home_in, save_home
from micronilm.home.names import meaning
from micronilm.table.flows import CARRIED
from nilmcore.sections import read_sections


@pytest.fixture
def home():
    kinds = [Appliance(n, kind, 90, kind=kind) for n, kind in enumerate(["fridge", "kettle", "washing_machine"], 1)]
    return Home(blank_learner(), [*kinds, Appliance(4), Appliance(5, "lighting"), Appliance(6, kind="oven")])


def labels(home):
    return [one.label for one in home.listed()]


def reopened(home):
    return home_in(read_sections(io.BytesIO(home_bytes(home))), "home.nilm")


@pytest.mark.parametrize(
    ("name", "number"), [("Fridge", 1), ("washing machine", 3), (" WASHING-machine ", 3), ("Lighting 5", 5)]
)
def test_a_name_as_the_page_spells_it_is_a_merge(home, name, number):
    before = labels(home)
    assert home.name(4, name) == number
    assert labels(home) == [label for label in before if label != "unknown_4"]


def test_an_accent_means_the_same_however_it_was_typed(home):
    home.name(2, "Théière")
    assert home.name(4, unicodedata.normalize("NFD", "THÉIÈRE")) == 2


@pytest.mark.parametrize(
    "name", ["Everything else", "always on", "Other", "MAINS", "7", "find_3", "unknown 44", "-", "a\0", "x" * 49]
)
def test_a_name_that_would_mislead_is_refused(home, name):
    with pytest.raises(MicronilmError):
        home.name(4, name)
    assert not home[4].name


@pytest.mark.parametrize("letter", "aя冷😀")
def test_32_letters_fit_in_any_script_and_stay_apart_on_a_board(home, letter):
    home.name(1, letter * 32)
    home.name(2, letter * 31 + "2")
    assert labels(reopened(home))[:2] == [letter * 32, letter * 31 + "2"]
    assert len({home[number].short_label for number in (1, 2)}) == 2 and len(home[1].short_label.encode()) <= 48


def test_a_merge_and_a_rejection_are_taken_back_whole(home):
    home.declare(has=["freezer"])
    home.name(2, "Tea")
    before = home_bytes(home)
    home.name(2, "fridge")
    home.forget(1)
    assert home.lacked_kinds == ["fridge", "kettle"] and labels(home := reopened(home))[0] == "washing_machine"
    home.undo(1)
    home.undo(2)
    assert home_bytes(home) == before


def test_an_undo_does_not_take_anothers_name(home):
    home.name(2, "Tea")
    home.name(2, "fridge")
    home.name(4, "tea")
    with pytest.raises(MicronilmError, match="rename that one first"):
        home.undo(2)


def test_a_later_guess_gives_way_to_a_name_that_looks_like_it(home):
    home.name(4, "Fridge 7")
    home.add(7, suggestion="fridge")
    home.join_namesakes()
    assert {"Fridge 7", "unknown_7"} <= {*labels(home)}


@pytest.mark.parametrize("seed", range(20))
def test_no_words_double_an_appliance_or_lose_one(home, seed):
    dice, names = random.Random(seed), ["Tea", "tea", "Fridge", "kettle", "oven", "unknown 4", "lighting 5", ""]
    for turn in range(80):
        number, name, kind = dice.choice(home.appliances).identity, dice.choice(names), dice.choice(["kettle", "oven"])
        said, kinds = (
            {one.identity: one.name for one in home.appliances},
            {dice.choice(["has", "lacks", "unsure"]): [kind]},
        )
        word, *details = dice.choice(
            [("name", number, name), ("forget", number), ("undo", number), ("mark", name, 60 * turn, 60 * turn + 60)]
        )
        with suppress(MicronilmError):
            said.pop(home.whole(home[number]).identity) if word == "name" else home.declare(**kinds)
            getattr(home, word)(*details)
        home = reopened(home)
        assert len({*map(meaning, labels(home))}) == len(labels(home))
        assert all(home[number].name == name for number, name in said.items())
        assert all(home.whole(one) in home.listed() or home.is_rejected(one) for one in home.appliances[:6])


@pytest.mark.parametrize(("word", "details"), [("name", ["Tea"]), ("forget", [])])
def test_a_word_on_what_was_merged_does_not_fall_on_the_other(home, word, details):
    home.merge(home[4], home[2], Fate.ABSORBED)
    home.name(2, "fridge")
    for number in 2, 4:
        with pytest.raises(MicronilmError, match="kettle is merged into fridge"):
            getattr(home, word)(number, *details)
    assert labels(home)[0] == "fridge"


def test_neither_taking_off_a_name_nor_taking_back_a_rejection_is_a_merge(home):
    home.name(2, "Tea")
    home.name(4, "kettle")
    with pytest.raises(MicronilmError, match="rename that one first"):
        home.name(2, "")
    home.forget(2)
    home.name(1, "tea")
    with pytest.raises(MicronilmError, match="rename that one first"):
        home.undo(2)
    assert not any(one.part_of for one in home.appliances)


def test_rejecting_an_unknown_load_says_nothing_of_the_kind_that_it_might_be(home, tmp_path):
    home.forget(6)
    assert not home.lacked_kinds
    save_home(file := tmp_path / "home.nilm", home)
    with pytest.raises(MicronilmError, match="what you said"):
        save_home(file, Home(blank_learner()))


@pytest.mark.parametrize("name", CARRIED)
def test_no_appliance_is_taken_for_a_flow(home, name):
    home.name(4, name)
    assert home[4].label == f"{name}_load"
