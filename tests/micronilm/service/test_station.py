"""Totals and history through bad clocks, full disks and damaged files."""

import resource
import shutil
import sqlite3
from array import array
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from micronilm import MicronilmError
from micronilm.service.history import MAINS, UNKNOWN, History
from micronilm.service.sources.payloads import Payloads
from rigs.running import home_with_finds
from rigs.service import START_S, parts, put
from support import GOLDEN
from tools.service.process import STDIN

HOUR = START_S // 3600


@contextmanager
def no_room():
    """Every write to a file fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("jump_s", [-60, -START_S + 10, 86_400, 10 * 365 * 86_400])
def test_a_clock_that_jumps_moves_no_total_and_rewrites_no_history(tmp_path, jump_s):
    with parts(tmp_path) as service:
        service.play(3600, 100)
        service.station.save()
        service.clock.wrong_by_s = jump_s
        service.play(7200, 50)
        service.station.stop()
        assert service.view.mains_wh == pytest.approx(200, abs=2)
        history = service.station.history
        assert set(array("H", history.read(MAINS, [HOUR]))[:100]) == {3600}
        assert history.hours(MAINS, START_S - 3600) == [HOUR]


def test_a_start_before_the_clock_is_set_books_no_stored_time_again(tmp_path):
    entity = '[source]\nentity = "sensor.a"\n[home_assistant]\nurl = "http://127.0.0.1:1"\ntoken = "a"'
    for wrong_by_s in [0], [-86_400], [-2 * 86_400, 1000]:
        with parts(tmp_path, entity) as service:
            for service.clock.wrong_by_s in wrong_by_s:
                service.play(3600, 100)
            service.station.save()
            service.station.booking.filled_until_s = START_S + 2000
            while service.station.booking.is_behind:
                service.station.booking.catch_up_a_little()
            service.station.stop()
    assert service.view.mains_wh == pytest.approx(400, abs=3)


def test_a_full_disk_is_shown_and_loses_nothing_once_there_is_room(tmp_path):
    with parts(tmp_path) as service:
        service.play(3600, 100)
        service.station.stop()
    with no_room(), parts(tmp_path) as service:
        service.clock.now_s += 100
        service.play(3600, 100)
        saved, problem, shown_wh = service.station.stop(), service.view.problem, service.view.mains_wh
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.getrlimit(resource.RLIMIT_FSIZE)[1],) * 2)
        assert not saved and "make room" in problem and "flash" not in problem
        assert shown_wh == pytest.approx(100, abs=1), "what is not saved is not published"
        assert service.station.save() and not service.view.problem
        assert service.view.mains_wh == pytest.approx(200, abs=1) and service.station.history.known_s() == 200


def test_a_word_that_a_full_disk_refuses_changes_nothing(tmp_path):
    put(tmp_path, "finds.nilm", home_with_finds())
    with parts(tmp_path) as service:
        service.owner.notice_plugs(["lamp"])
        labels = [column.label for column in service.owner.home.listed()]
        for label in "lamp", labels[0]:
            with no_room(), pytest.raises(OSError, match="too large"):
                service.owner.reject(label)
        assert service.owner.plugs() and [column.label for column in service.owner.home.listed()] == labels


@pytest.mark.parametrize("name", ["history.sqlite", "journal.sqlite", "model.nilm", "serve.json"])
def test_a_damaged_file_costs_no_total(tmp_path, name):
    with parts(tmp_path) as service:
        service.play(3600, 100)
        service.station.stop()
    (tmp_path / name).write_bytes(b"rubbish" * 1000)
    with parts(tmp_path) as service:
        service.play(3600, 100)
        assert service.station.stop() and service.view.mains_wh == pytest.approx(200, abs=2)
        assert ("damaged" in service.view.problem) == (name != "serve.json")


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"rubbish" * 1000)])
def test_a_history_that_is_lost_is_filled_again(tmp_path, lose):
    with parts(tmp_path) as service:
        service.state.notes.imported, service.state.notes.recorded = "export.csv", {"board house": (MAINS, START_S)}
        service.station.save()
    with parts(tmp_path) as service:
        assert service.state.notes.imported and service.state.notes.recorded
    lose(tmp_path / "history.sqlite")
    with parts(tmp_path) as service:
        assert not service.state.notes.imported and not service.state.notes.recorded


def test_what_a_newer_version_stored_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(MicronilmError, match="newer version"):
        History(tmp_path / "history.sqlite").check()


def test_a_folder_of_the_first_version_opens(tmp_path):
    with parts(shutil.copytree(GOLDEN / "service_v1", tmp_path / "state")) as service:
        stored = array("H", service.station.history.read("lamp", [HOUR]))
        assert (stored[:2], stored.count(UNKNOWN)) == (array("H", [40, 40]), 3540)
        assert service.station.history.known_s() == 100 and service.view.mains_wh == 100
        assert service.owner.plugs() == {"lamp": "Reading lamp"} and service.owner.home.has == ["oven"]
        service.play(-900, 5)
        assert service.station.stop() and service.station.history.flows() == ["grid"]


def test_a_stored_second_keeps_its_first_value(tmp_path):
    history = History(tmp_path / "history.sqlite")
    for first_s, watts in (START_S + 3598, 1), (START_S + 3597, 2):
        history.add(MAINS, first_s, 3, watts)
        history.save()
    assert list(array("H", history.read(MAINS, [HOUR, HOUR + 1]))[3596:3602]) == [UNKNOWN, 2, 1, 1, 1, UNKNOWN]


def test_solar_gives_the_grids_three_totals(tmp_path):
    with parts(tmp_path, STDIN + 'key = "grid"\n[source.solar]\nkey = "pv"') as service:
        for payload in b'{"grid": 360, "pv": 0}', b'{"grid": -720, "pv": 1080}', b'{"grid": 0, "pv": 0}':
            Payloads(service.feed).hear("", payload)
            service.clock.now_s += 50
            service.feed.advance()
        service.station.stop()
        assert service.view.grid_wh == [5, 10, 15] and service.view.mains_wh == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("watts", "seconds", "said"),
    [(None, 62, "no readings"), (0.35, 602, "kW"), (-900, 2, "below zero"), (350_000, 62, "source.unit")],
)
def test_readings_that_cannot_be_right_are_told(tmp_path, watts, seconds, said):
    with parts(tmp_path) as service:
        service.play(200, 5)
        assert not service.view.problem
        service.play(watts, seconds)
        assert said in service.view.problem
