import json

import numpy as np
import pandas as pd
import pytest

from micronilm.board.link import Link
from micronilm.board.live import stored
from micronilm.board.live.stored import Record, parse_record, readings_of, stored_readings
from micronilm.importing.loading import read_table
from micronilm.simulator.batch import play
from micronilm.simulator.feeds import Feed
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from rigs.running import home_with_finds, wait_until
from support import GOLDEN

START_S = 1_700_000_000


def placed(*records):
    """Where each record begins, by its first watts."""
    made = [None if one is None else Record("real", *one, [index]) for index, one in enumerate(records)]
    return {reading["mains"]: reading["time"] - START_S for reading in readings_of(made)}


def test_the_golden_file_opens():
    data = (GOLDEN / "history_v1").read_bytes()
    readings = readings_of(parse_record(data[at : at + 68]) for at in range(0, len(data), 68))
    expected = [(1_800_000_000 + 10 * step, step // 30 * 100 + step % 30) for step in range(90) if step != 67]
    assert [(reading["time"], reading["mains"]) for reading in readings] == expected


def test_undated_records_are_placed_only_within_the_life_that_got_a_clock():
    assert placed((0, 0), (1, 0), (0, 0), (1, 0), (2, START_S + 3)) == {2: -600, 3: -300, 4: 0}
    assert placed((0, 0), (0, START_S), (0, 0)) == {1: 0}
    assert placed((0, 0), (2, START_S)) == {1: 0} and placed((0, 0), None, (1, START_S)) == {2: 0}


@pytest.mark.slow
def test_a_fetch_holds_the_totals_energy_and_a_second_asks_only_for_what_is_new(
    micropython, cli, tmp_path, monkeypatch
):
    mains_w = np.repeat(np.random.default_rng(0).integers(50, 4000, 800), 27)
    house = pd.DataFrame({"time": START_S + np.arange(len(mains_w)), "mains": mains_w})
    flash, table = tmp_path / "flash", tmp_path / "home.csv.gz"
    install(flash, home_with_finds())
    *_, last_line = play(house, flash, feed=Feed.WATTS)
    later = pd.DataFrame({"time": [START_S + 86_400], "mains": [150]})
    with SimulatedBoard(flash, later, speed=10) as board:
        cli("record", "--stored", "-o", table, "--port", board.port)
        fetched = read_table(table)[: len(house) // 10]
        assert fetched["mains"].sum() / 360 == pytest.approx(json.loads(last_line)["wh"]["mains"], rel=0.001)
        assert np.abs(fetched["mains"] - mains_w.reshape(-1, 10).mean(axis=1)).max() <= 0.5
        assert list(fetched["time"]) == list(house["time"][::10]) and fetched.attrs["quantity"] == "real"
        assert "Continuing" in cli("record", "--stored", "-o", table, "--port", board.port).stderr
        assert read_table(table)["time"].is_unique
        parsed = []
        monkeypatch.setattr(stored, "readings_of", lambda records: readings_of(parsed.append(r) or r for r in records))
        with Link(board.port) as link:
            rest = [reading["time"] for reading in stored_readings(link, START_S + 20_000)]
    assert rest[:159] == list(range(START_S + 20_010, START_S + 21_600, 10)) and len(parsed) < 12


@pytest.mark.slow
def test_a_board_that_never_had_a_clock_gives_its_history_at_the_first_fetch(micropython, tmp_path):
    install(tmp_path, home_with_finds())
    with SimulatedBoard(tmp_path, speed=100) as board, Link(board.port) as link:
        link.next_reading(60)
        wait_until(lambda: link.ask("history")["end"])
        readings = stored_readings(link)
        first_s, status = next(readings)["time"], link.ask("status")
    assert first_s == pytest.approx(status["time"] - status["uptime_s"], abs=12)


def test_what_came_before_the_clock_was_set_is_placed(micropython, tmp_path):
    install(tmp_path, home_with_finds())
    house = pd.DataFrame({"time": [START_S], "mains": [700]})
    with SimulatedBoard(tmp_path, house, speed=300) as board, Link(board.port) as link:
        link.next_reading(60)
        wait_until(lambda: link.ask("history")["end"])
        link.ask(f"time {START_S}")
        undated = link.ask("history")["end"]
        wait_until(lambda: link.ask("history")["end"] > undated)
        times_s = [reading["time"] for reading in stored_readings(link)]
    assert times_s[0] <= START_S - 300 and times_s[-1] >= START_S - 10 and max(np.diff(times_s)) <= 20
