import shutil

import pytest

from micronilm.board.link import BoardRefusal, Link
from micronilm.board.live.naming import BoardFinds
from micronilm.board.payload import Payload
from micronilm.home.file import home_bytes, load_home
from micronilm.simulator.port import SimulatedBoard
from support import GOLDEN

_CYCLE = ((1500, 80), (900, 200))  # 30 Wh of a fridge


@pytest.fixture
def discovering(board, blank_learner):
    board.model.write_bytes(blank_learner)
    return board


@pytest.fixture
def seasoned(discovering):
    for name in "finds.nilm", "ledger.nilm", "ledger.recent":
        shutil.copy(GOLDEN / "flash_v1" / name, discovering.flash)
    return discovering


@pytest.mark.slow
def test_a_fridge_is_found_named_and_kept_across_a_power_cut(discovering, steps):
    (found,) = discovering.run(steps(*_CYCLE * 20), "find")
    assert found["description"].startswith("120 W for 15 minutes")
    with SimulatedBoard(discovering.flash, speed=50) as board, Link(board.port) as link:
        link.ask(f'name {found["id"]} Küche "kalt"')
        before = link.next_reading()["wh"]
        board.cut_power()
        assert [find["name"] for find in link.ask("finds")["finds"]] == ['Küche "kalt"']
    after = discovering.run(steps(*_CYCLE * 4, (600, 80)))[-1]["wh"]
    assert before['Küche "kalt"'] > 0 and 90 <= after['Küche "kalt"'] - before['Küche "kalt"'] <= 120
    assert "find_1" not in after


def test_merging_and_forgetting_move_no_past_energy(seasoned):
    with SimulatedBoard(seasoned.flash, speed=50) as board, Link(board.port) as link:
        before = link.next_reading()["wh"]
        first, second, third, *rest = link.ask("finds")["finds"]
        assert link.ask(f"name {second['label']} {first['name']}")["id"] == first["id"]
        link.ask(f"forget {third['id']}")
        assert [find["id"] for find in link.ask("finds")["finds"]] == [find["id"] for find in (first, *rest)]
        with pytest.raises(BoardRefusal, match="no find"):
            link.ask("name 999 x")
        after = link.next_reading()["wh"]
    assert after[first["name"]] == before[first["name"]]
    assert [after[f"find_{find['id']}"] for find in (second, third)] == [
        before[second["label"]],
        before[third["label"]],
    ]


def test_listening_names_what_is_switched_on_and_off(discovering):
    with SimulatedBoard(discovering.flash, speed=300) as board, Link(board.port) as link:

        def hold(watts):
            board.plug(watts)
            seconds = 0
            while seconds < 90:
                seconds += abs(link.next_reading()["mains"] - 150 - watts) < 50

        hold(0)
        assert link.ask("listen toaster")["listening"]
        hold(900)
        hold(0)
        assert link.ask("listen") == {"type": "reply", "command": "listen", "listening": False, "heard": 1}
        assert "toaster" in link.next_reading()["watts"]


def test_a_head_start_adds_to_what_was_learned(seasoned, steps, blank_learner):
    def names_with(model):
        seasoned.model.write_bytes(model)
        return set(seasoned.run(steps((3, 100)))[-1]["watts"])

    home = load_home(GOLDEN / "flash_v1/finds.nilm")
    home.name(2, "from the host")
    head_start = Payload.parse(home_bytes(home), "home").data
    assert "Kühlschrank" in names_with(blank_learner) and {"Kühlschrank", "from the host"} <= names_with(head_start)
    with SimulatedBoard(seasoned.flash, speed=50) as board, Link(board.port) as link:
        link.next_reading()
        link.ask("name 2 on the board")
    assert "on the board" in names_with(blank_learner) & names_with(head_start)


def test_a_head_start_from_another_kind_of_power_is_listed_but_not_yet_reported(board, steps):
    shutil.copy(GOLDEN / "flash_v1/finds.nilm", board.model)
    board.configure(measure={})
    assert set(board.run(steps((3, 100)))[-1]["watts"]) == {"always_on", "other"}
    with SimulatedBoard(board.flash, speed=50) as running, Link(running.port) as link:
        link.next_reading()
        first, second, third, *_ = BoardFinds(link).listed()
        assert first.label == "Kühlschrank" and first.description.endswith("on probation")
        link.ask(f"name {second.label} tea")
        link.ask(f"forget {third.identity}")
        labels = [find.label for find in BoardFinds(link).listed()]
    assert labels[:2] == ["Kühlschrank", "tea"] and third.label not in labels


def test_damaged_finds_start_discovery_again_and_keep_the_totals(seasoned, steps):
    (seasoned.flash / "finds.nilm").write_bytes(b"NILM")
    last = seasoned.run(steps((3, 100)))[-1]
    assert "finds.nilm was damaged" in last["problem"] and last["wh"]["Kühlschrank"] > 0
