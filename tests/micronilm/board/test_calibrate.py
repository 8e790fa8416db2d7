import json
import logging
import shutil
from contextlib import contextmanager

import pytest

from micronilm.board.calibrate import calibrate
from micronilm.board.link import BoardRefusal, Link
from micronilm.board.spectrum import mains_hz, noise_mv, smallest_load_w
from micronilm.errors import MicronilmError
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from tools.workbench import Workbench

REAL = {"voltage": {"pin": 35}}


@pytest.fixture(scope="module")
def installed(micropython, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    install(folder)
    return folder


@pytest.fixture
def meter(installed, tmp_path, caplog):
    """A running board, with an owner who plugs in `on` and then `off` watts when asked to."""
    caplog.set_level(logging.INFO)

    @contextmanager
    def start(section, on=2000, off=0, **flaws):
        shutil.copytree(installed, tmp_path, dirs_exist_ok=True)
        (tmp_path / "slot_a/settings.json").write_text(json.dumps({"version": 1, "node": "test", "measure": section}))

        def obey(record):
            for word, watts in (" ON ", on), (" OFF ", off):
                if word in record.getMessage():
                    board.plug(watts)
            return True

        with SimulatedBoard(tmp_path, speed=50, flaws=flaws) as board, Link(board.port) as link:
            caplog.handler.addFilter(obey)
            link.next_reading(60)
            yield board, link
        caplog.handler.removeFilter(obey)

    return start


def settled_watts(link):
    link.ask("status")
    return [link.next_reading()["mains"] for _ in range(3)][-1]


@pytest.mark.parametrize("phase_error_deg, found_deg", [(3, -3), (183, 177)], ids=["as fitted", "reversed"])
def test_gain_phase_and_noise_are_found_and_survive_a_cut(meter, phase_error_deg, found_deg):
    with meter(REAL, gain_error=0.08, phase_error_deg=phase_error_deg, noise_mv=4) as (board, link):
        (clamp,) = calibrate(link, 2000, 60).clamps
        assert clamp.gain == pytest.approx(1 / 1.08, rel=0.005)
        assert clamp.phase_deg == pytest.approx(found_deg, abs=0.3)
        assert clamp.noise_mv == pytest.approx(4, rel=0.15)
        board.plug(3000)
        link.ask("time 1800000000")
        board.cut_power()
        assert any(link.next_reading(60)["time"] is None for _ in range(1000)), "a cut unsets the clock"
        assert settled_watts(link) == pytest.approx(3150, rel=0.01)


def test_apparent_power_is_calibrated_on_the_clamp_that_carried_the_load(meter):
    section = {"volts": 120, "hz": 60, "clamps": [{"pin": 34}, {"pin": 32}]}
    with meter(section, on=1200, gain_error=-0.1) as (_, link):
        first, second = calibrate(link, 1200, 60).clamps
        assert (first.carried_load, first.gain) == (True, pytest.approx(1 / 0.9, rel=0.01))
        assert (second.carried_load, second.gain) == (False, 1)
        assert len(link.ask("calibrate")["calibration"]["clamps"]) == 2
        assert link.ask("calibrate reset")["calibration"]["clamps"] == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "on, off, timeout_s, fault",
    [(0, 0, 3, "no step of about 2000 W being switched on;"), (700, 0, 3, "largest was"), (2000, 400, 60, "differ")],
)
def test_it_refuses_without_a_clean_step(meter, tmp_path, on, off, timeout_s, fault):
    with meter(REAL, on, off) as (_, link), pytest.raises(MicronilmError, match=fault):
        calibrate(link, 2000, timeout_s)
    assert not (tmp_path / "calibration.json").exists()


def test_the_board_refuses_nonsense_and_reports_a_damaged_calibration(meter, tmp_path):
    (tmp_path / "calibration.json").write_text('{"version": 1, "clamps": {"34"')
    with meter(REAL) as (board, link):
        for words in "set 34 nan 3 0", "set 34 9 3 0", "set 35 1 3 0", "set 34 x 3 0", "set 34", "probe now":
            with pytest.raises(BoardRefusal):
                link.ask(f"calibrate {words}")
        for number in "0", "3", "-1":
            with pytest.raises(BoardRefusal, match="from 1 to 2"):
                link.ask(f"waveform {number}")
        assert settled_watts(link) == pytest.approx(150, abs=15)
        assert "calibration is damaged" in link.next_reading()["problem"]
        link.ask("calibrate set 34 1 3 0")
        settled_watts(link)
        assert "calibration" not in link.next_reading().get("problem", "")
        board.plug(30_000)
        settled_watts(link)
        with pytest.raises(MicronilmError, match="past the clamp's range"):
            calibrate(link, 2000, 60)


@pytest.mark.parametrize("watts, hz", [(0, 50), (9000, 50.1)])
def test_the_noise_floor_is_measured_under_any_load(watts, hz):
    bench = Workbench({}, noise_mv=5)
    bench.front.set_load(watts)
    bench.front.hz = hz
    assert noise_mv([list(bench.measure().window.samples) for _ in range(5)], 50) == pytest.approx(5, rel=0.1)


@pytest.mark.parametrize("watts, hz, found_hz", [(100, 49.9, 50), (100, 60, 60), (0, 60, None)])
def test_the_mains_frequency_is_found_when_current_flows(watts, hz, found_hz):
    bench = Workbench({})
    bench.front.set_load(watts)
    bench.front.hz = hz
    assert mains_hz([list(bench.measure().window.samples) for _ in range(5)]) == found_hz


@pytest.mark.parametrize("section", [{}, REAL])
def test_the_smallest_load_that_it_states_does_register(section):
    bench = Workbench(section)
    smallest_w = smallest_load_w(0.003 * 90.9 * 230, bool(section))
    for watts, registers in (smallest_w, True), (smallest_w / 3, False):
        bench.front.set_load(watts)
        assert sum(bool(bench.measure().watts) == registers for _ in range(20)) >= 19


def test_the_known_load_is_asked_for_until_it_is_usable(cli, tmp_path):
    assert "required" not in cli("calibrate", "--help").stdout
    done = cli("calibrate", "--port", tmp_path / "no-port", input="12\n2000\n", fails=True)
    assert done.stdout.count("Watts of your known load") == 2 and "cannot open" in done.stderr
