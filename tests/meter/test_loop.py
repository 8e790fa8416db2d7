"""The whole firmware on MicroPython, through made-up houses whose answers are known."""

import json
import shutil
from itertools import pairwise

import pandas as pd
import pytest

import micronilm
from micronilm.errors import MicronilmError
from micronilm.simulator.batch import play
from micronilm.simulator.feeds import Feed
from rigs import laundry
from support import GOLDEN


def test_totals_are_published_only_as_they_are_saved(board, steps):
    readings = board.run(steps((700, 3600)))
    assert [line["wh"]["mains"] for line in readings] == [0] * 299 + [300] * 300 + [600] * 101 + [700]
    assert [line["time"] - 1_800_000_000 for line in readings[:-1]] == list(range(700))


def test_events_pass_over_spikes_and_small_steps(board, steps):
    house = steps((20, 100), (2, 3000), (20, 100), (20, 159), (1, 700), (20, 2159), (20, 2099))
    events = [(line["time"] - 1_800_000_000, line["event"], line["change"]) for line in board.run(house, "event")]
    assert events == [(62, "on", 2000), (83, "off", -60)]
    board.configure(event_w=50)
    assert [line["change"] for line in board.run(house, "event")] == [59, 2000, -60]


def test_a_model_books_each_appliance_and_the_parts_add_up(board, steps, model_of):
    board.model.write_bytes(model_of(kettle=1800, pump=450))
    house = steps((400, 100), (200, 1900), (400, 2350), (400, 550), (40, 100))
    readings = board.run(house)
    on_the_host = micronilm.run(micronilm.ModelFile.load(board.model), house).drop(columns="time").sum() / 3600
    assert readings[-1]["wh"] == pytest.approx(on_the_host.to_dict(), abs=2) and on_the_host.drop("other").min() > 30
    assert all(sum(line["watts"].values()) == line["mains"] and min(line["watts"].values()) >= 0 for line in readings)


def test_readings_are_averaged_to_the_models_period(board, steps, model_of):
    board.model.write_bytes(model_of(kettle=1800))
    assert board.run(steps(*[(1, 100), (1, 3700)] * 400))[-1]["wh"]["kettle"] == pytest.approx(400, abs=4)


def test_running_ignores_a_blip_and_rides_out_a_pause(board, steps, model_of):
    board.model.write_bytes(model_of(kettle=1800))
    house = steps((20, 100), (4, 1900), (76, 100), (100, 1900), (40, 100), (100, 1900), (100, 100))
    running = [bool(line["running"]) for line in board.run(house)]
    assert [second for second, (was, now) in enumerate(pairwise(running), 1) if was != now] == [112, 403]


def test_a_wash_is_told_once_on_the_serial_line_across_a_restart(board, steps):
    board.model.write_bytes(laundry.model(laundry.RULES._replace(pause_s=120)).data)
    lines = [
        json.loads(line)
        for house in (steps((40, 100), (400, 2100)), steps((200, 2100), (200, 100)))
        for line in b"".join(play(house, board.flash, feed=Feed.WATTS)).splitlines()
        if b'"run"' in line
    ]
    assert [(line["appliance"], line["event"]) for line in lines] == [("washer", "started"), ("washer", "finished")]
    assert (lines[1]["duration_s"], lines[1]["wh"]) == pytest.approx((600, 333), rel=0.05)


def test_totals_follow_a_name_to_a_new_model(board, steps, model_of):
    board.model.write_bytes(model_of(kettle=1800, pump=450))
    before = board.run(steps((40, 100), (400, 2350)))[-1]["wh"]
    board.model.write_bytes(model_of(oven=900, kettle=1800))
    totals = board.run(steps((40, 100), (200, 1900)))[-1]["wh"]
    assert totals["kettle"] == pytest.approx(before["kettle"] + 100, abs=3)
    assert totals["pump"] == before["pump"] > 0 == totals["oven"]


def test_a_gap_makes_neither_energy_nor_an_event(board, steps):
    house = pd.concat([steps((100, 360)), steps((100, 3600), start_s=1_803_000_000)])
    assert board.run(house, "event") == []
    assert board.run(house)[-1]["wh"]["mains"] == 2 * 110


def test_a_load_past_the_clamps_range_is_booked_and_counted_for_good(board, steps):
    house = steps((5, 3600), (40, 18_000), (5, 3600))
    readings = board.run(house, feed=Feed.WAVEFORMS)
    assert "clipped_s" not in readings[4] and "range" in readings[5]["problem"]
    assert readings[-1]["wh"]["mains"] == pytest.approx(210, abs=2) and readings[-1]["clipped_s"] == 40
    assert "range" not in readings[-1]["problem"]  # it may only have been motors starting
    last = board.run(house, feed=Feed.WAVEFORMS)[-1]
    assert last["clipped_s"] == 80 and "range for 80 s" in last["problem"]


def test_wild_samples_and_failed_reads_make_no_event_and_lose_no_second(board, steps):
    house, flaws = steps((15, 0), (15, 3600)), {"wild_share": 0.01, "error_share": 0.005}
    lines = [json.loads(line) for line in play(house, board.flash, feed=Feed.READS, flaws=flaws)]
    assert [line["change"] for line in lines if line["type"] == "event"] == [pytest.approx(3600, rel=0.01)]
    mains_w = [line["mains"] for line in lines if line["type"] == "reading"]
    assert mains_w == pytest.approx([0] * 15 + [3600] * 16, rel=0.01)


def test_an_adc_that_always_fails_is_a_problem_and_no_restart(board, steps):
    readings = board.run(steps((5, 100)), feed=Feed.READS, error_share=1)
    assert [line["mains"] for line in readings] == [None] * 6 and "ADC" in readings[-1]["problem"]


def test_a_port_that_is_open_and_unread_costs_no_reading(board, steps):
    board.run_first("""
import time
from meter.serial import Serial
from micronilm.simulator.standins.chip import UnreadUsb
def wired(serial, source, sink, build=Serial.__init__):
    build(serial, source, sink)
    serial.port.sink = UnreadUsb(time, 100)
Serial.__init__ = wired
""")
    readings = board.run(steps(*[(1, 0), (1, 7200)] * 65), feed=Feed.WAVEFORMS)
    assert readings[-1]["wh"]["mains"] == pytest.approx(130, abs=1) and 20 < len(readings) < 33


def test_a_model_tells_the_time_of_day_by_utc_whatever_the_boards_zone(board, steps):
    board.model.write_bytes((GOLDEN / "trees_live_v1.nilm").read_bytes())
    board.run_first("""
from nilmcore.model.decoder import Decoder
Decoder.step = lambda decoder, watts, minute: minute < 0 or print('{"type": "minute", "is": %d}' % minute)
Decoder.drain = lambda decoder: False
""")
    for offset_min in 0, -300:
        board.configure(time={"offsets": [offset_min]})
        assert {line["is"] for line in board.run(steps((30, 100)), "minute")} == {1_800_000_000 // 60 % 1440}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "missing"), (b"", "not a micronilm file"), ((GOLDEN / "paper_v1.nilm").read_bytes()[:-9], "damaged")],
    ids=["missing", "empty", "cut"],
)
def test_without_a_usable_model_it_meters_the_mains_and_says_why(board, steps, content, cause):
    if content is not None:
        board.model.write_bytes(content)
    last = board.run(steps((100, 720)))[-1]
    assert last["wh"] == {"mains": 20, "other": 20} and cause in last["problem"]


def test_without_settings_it_reads_no_floating_pin(board, steps):
    board.settings.write_text('{"version": 1, "wifi": {"password": "hunter2"')
    last = board.run(steps((40, 720)))[-1]
    assert last["mains"] is None and "settings.json is damaged" in last["problem"] and "hunter2" not in str(last)


def test_a_model_of_the_other_kind_of_power_is_a_problem(board, steps, model_of):
    board.model.write_bytes(model_of(kettle=1800))
    board.configure(measure={})
    last = board.run(steps((5, 100)))[-1]
    assert "trained on real power" in last["problem"] and last["quantity"] == "apparent" and "grid" not in last


def test_settings_of_version_1_still_open(board, steps):
    shutil.copy(GOLDEN / "flash_v1/settings.json", board.settings)
    board.configure(wifi=None)  # nothing may go out to a network
    assert board.run(steps((2, 100)), "start")[0]["node"] == "kitchen"


@pytest.mark.parametrize(("fault", "last_words"), [("1 / 0", "ZeroDivisionError"), ("time.sleep(61)", "watchdog")])
def test_a_bug_or_a_hang_restarts_the_board(board, steps, fault, last_words):
    sabotage = "import time\nfrom metering.books import Metering\n"
    sabotage += f"Metering.events = lambda books: books.view.mains_w == 7 and {fault} or ()\n"
    board.run_first(sabotage)
    printed = []
    with pytest.raises(MicronilmError, match="stopped"):
        printed += play(steps((100, 360), (200, 7)), board.flash, feed=Feed.WATTS)
    assert last_words in b"".join(printed).decode()
