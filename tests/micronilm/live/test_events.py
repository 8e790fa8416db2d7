import pytest

import micronilm
from rigs import laundry
from rigs.laundry import RULES, STEP_S, WASH, WASH_S, WASH_WH, mains_of

MORNING = mains_of((10, 0), (1, 2000), (20, 0), *WASH, (40, 0))  # a blip, and then a wash
BOTH = [("washer", "started"), ("washer", "finished")]


def play(meter, rows, later_s=0):
    return [meter.step(MORNING[row], STEP_S * row + later_s) for row in rows]


def events_of(readings):
    return [event for reading in readings for event in reading.events]


def test_a_wash_is_one_run_with_its_length_and_energy():
    readings = play(micronilm.Meter(laundry.model()), range(len(MORNING)))
    started, finished = (row for row, reading in enumerate(readings) if reading.events)
    assert events_of(readings) == BOTH
    assert [row for row, reading in enumerate(readings) if reading.running] == [*range(started, finished)]
    assert (started // 6, finished // 6) == (31 + 2, 31 + 45 + 18)  # it may soak for as long as it has tumbled
    run = readings[finished].finished["washer"]
    assert (run.duration_s, run.wh) == (WASH_S, pytest.approx(WASH_WH, abs=1))


def test_an_appliance_that_tells_nothing_keeps_its_running():
    readings = play(micronilm.Meter(laundry.model(RULES._replace(tells=False))), range(len(MORNING)))
    assert not events_of(readings) and readings[6 * 60].running == ["washer"]


@pytest.mark.parametrize("minute", [36, 50, 60, 80, 93])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_restart_neither_repeats_nor_loses_an_event(tmp_path, minute, is_killed):
    first = micronilm.Meter(laundry.model(), tmp_path)
    readings = play(first, range(6 * minute))
    first._storage.close() if is_killed else first.close()
    readings += play(micronilm.Meter(laundry.model(), tmp_path), range(6 * minute, len(MORNING)))
    assert events_of(readings) == BOTH


def test_a_run_goes_on_under_a_new_model_and_a_new_name():
    meter = micronilm.Meter(laundry.model())
    readings = play(meter, range(300))
    meter.use(laundry.model(RULES._replace(tells=False)))
    meter.name("washer", "Miele")
    assert events_of(readings + play(meter, range(300, len(MORNING)))) == [BOTH[0], ("Miele", "finished")]


def test_a_long_gap_ends_a_run_and_the_next_is_another():
    meter = micronilm.Meter(laundry.model())
    assert events_of(play(meter, range(240)) + play(meter, range(186, len(MORNING)), later_s=9000)) == 2 * BOTH


def test_a_damaged_file_holds_no_run(tmp_path):
    with micronilm.Meter(laundry.model(), tmp_path) as meter:
        play(meter, range(300))
    whole = (tmp_path / "runs.recent").read_bytes()
    for stored, running in (whole, ["washer"]), (whole[:-1], []), (whole[:8] + b"\xff" + whole[9:], []), (b"", []):
        (tmp_path / "runs.recent").write_bytes(stored)
        with micronilm.Meter(laundry.model(), tmp_path) as meter:
            assert meter.step(100, 0).running == running
