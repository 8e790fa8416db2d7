"""A meter's life under discovery: restarts, power cuts and head starts."""

import io

import pytest

from metering import finds_reader, ledger_reader
from metering.books import Metering
from metering.view import View
from micronilm.board.payload import Payload
from micronilm.home.head_start import keep_suggestion, learner_bytes
from micronilm.live.storage import Folder
from nilmcore.discovery import finds, saved
from nilmcore.discovery.learner import Learner
from nilmcore.sections import read_sections
from nilmformats.container import build_container
from pulse_trains import BASE_W, FRIDGE, KETTLE, feed, mains

_PERIOD_S = 10
_FOUR_A_DAY = ((6 * 3600 - 180, 0), (180, 2400))
_PUMP = ((3000, 0), (1200, 500))


class Meter:
    """Each one is a start from what the folder holds, as after a power cut."""

    def __init__(self, folder, deployed=None):
        sections = read_sections(io.BytesIO(learner_bytes(deployed or Learner(_PERIOD_S, "real"))))
        storage = Folder(folder)
        storage.close()  # no process ends here to let go of it
        engine = finds_reader.resume(storage, sections, _PERIOD_S, "real", [])
        self.metering = Metering(View("test", "real"), ledger_reader.resume(storage)[0], engine, _PERIOD_S)
        self.learner, self._now_s = engine.learner, 0

    def take(self, readings):
        for watts in readings:
            self._now_s += _PERIOD_S
            self.metering.tick(int(watts), self._now_s)
            if self.metering.save_due():
                self.metering.save()
        return self

    def run(self, *stages):
        self.take(mains(*stages)).metering.stop()
        return self

    def wh(self, key):
        return self.metering.ledger.booked_wh().get(key, 0)

    def names(self):
        return {find.identity: find.name for find in finds.listed(self.learner)}


def learned(*stages, period_s=_PERIOD_S, **names):
    learner = Learner(period_s, "real")
    feed(learner, *stages)
    for name, identity in names.items():
        finds.name(learner, identity, name)
    return learner


@pytest.mark.parametrize("before", ["ten minutes", "a day", "a day of version 1"])
def test_what_runs_at_a_restart_is_not_always_on(tmp_path, before):
    meter = Meter(tmp_path).take([BASE_W] * 61 if before == "ten minutes" else mains(*FRIDGE * 36))
    if "version 1" in before:
        sections = read_sections(io.BytesIO((tmp_path / "finds.nilm").read_bytes()))
        sections[b"DISC"][0] = 1
        (tmp_path / "finds.nilm").write_bytes(build_container({t: sections[t] for t in sections if t != b"LOWS"}))
    meter = Meter(tmp_path)
    earlier_wh = meter.wh("always_on")
    assert meter.take([7000] * 4 * 360).wh("always_on") - earlier_wh == pytest.approx(4 * BASE_W, rel=0.1)


def test_a_first_start_during_a_cars_charge_books_it_as_other_until_it_has_lasted_a_day(tmp_path):
    meter = Meter(tmp_path).take([7000] * 4 * 360)
    assert (meter.wh("always_on"), meter.wh("other")) == pytest.approx((4000, 24_000), rel=0.03)
    earlier_wh = meter.take([7000] * 20 * 360).wh("always_on")
    assert meter.take([7000] * 360).wh("always_on") - earlier_wh == pytest.approx(7000, rel=0.01)


@pytest.mark.parametrize("lost", [False, True], ids=["kept", "file of finds lost"])
def test_a_head_start_inherits_no_total(tmp_path, lost):
    fridge_wh = Meter(tmp_path).run(*FRIDGE * 12).wh("find_1")
    if lost:
        (tmp_path / "finds.nilm").write_bytes(b"NILM")
    meter = Meter(tmp_path, learned(*KETTLE * 3)).run(*KETTLE * 3)
    assert (meter.wh("find_1"), meter.wh("find_2")) == (fridge_wh, 120) and fridge_wh > 0
    assert (tmp_path / "finds.nilm.bad").exists() == lost


def test_a_new_find_inherits_no_total_from_a_named_one_that_was_lost(tmp_path):
    meter = Meter(tmp_path).run(*FRIDGE * 12)
    meter.metering.name_find(1, "fridge")
    fridge_wh = meter.wh("fridge")
    (tmp_path / "finds.nilm").unlink()
    meter = Meter(tmp_path, learned(*KETTLE * 3)).run(*KETTLE * 3)
    assert (meter.wh("fridge"), meter.wh("find_2")) == (fridge_wh, 120) and fridge_wh > 0


def test_a_name_from_a_head_start_keeps_the_finds_total(tmp_path):
    fridge_wh = Meter(tmp_path).run(*FRIDGE * 12).wh("find_1")
    meter = Meter(tmp_path, learned(*FRIDGE * 9, cold=1))
    assert meter.wh("cold") == fridge_wh > 0 and meter.metering.view.ids[0] == "find_1"


def test_a_first_head_start_is_taken_whole_and_once(tmp_path):
    head_start = learned(*FRIDGE * 9, *KETTLE * 3, tea=2)
    meter = Meter(tmp_path, head_start).take(mains(*FRIDGE))
    assert meter.names() == Meter(tmp_path, head_start).names() == {1: "", 2: "tea"} and meter.wh("find_1") == 30


def test_a_second_head_start_keeps_the_meters_names_and_learning(tmp_path):
    head_start = learned(*FRIDGE * 9, *KETTLE * 3, cold=1, hot=2)
    meter = Meter(tmp_path, head_start).run(*_PUMP * 4)
    meter.metering.name_find(1, "larder")
    meter.metering.name_find(3, "pump")
    descriptions = [find.description for find in finds.listed(meter.learner)]
    finds.name(head_start, 1, "chilly")
    finds.name(head_start, 2, "tea")
    meter = Meter(tmp_path, head_start)
    assert meter.names() == {1: "larder", 2: "tea", 3: "pump"}
    assert [find.description for find in finds.listed(meter.learner)] == descriptions


def test_a_head_start_lends_names_and_suggestions_to_the_same_appliances(tmp_path):
    Meter(tmp_path).run(*KETTLE * 3, *FRIDGE * 9)
    head_start = learned(*FRIDGE * 9, *KETTLE * 3, *_PUMP * 3, period_s=5, tea=2, pump=3)
    keep_suggestion(head_start, 1, "freezer", 93)
    Meter(tmp_path, head_start).metering.save()
    meter = Meter(tmp_path)
    assert [(find.label, find.confidence) for find in finds.listed(meter.learner)] == [("tea", 0), ("freezer_2", 93)]
    (waiting,) = finds.on_probation(meter.learner)
    assert (waiting.identity, waiting.label, waiting.description) == (3, "pump", "500 W for 20 minutes, on probation")
    assert meter.run(*_PUMP * 3).wh("pump") == pytest.approx(167, abs=2)


def test_a_head_start_does_not_count_its_own_pulses_as_todays(tmp_path):
    meter = Meter(tmp_path, learned(*_FOUR_A_DAY * 12, period_s=60)).run(*_FOUR_A_DAY * 4)
    assert "4 times a day" in finds.listed(meter.learner)[0].description


@pytest.mark.parametrize("with_head_start", [False, True])
def test_a_trial_run_counts_once(tmp_path, with_head_start):
    meter = Meter(tmp_path, learned(*_FOUR_A_DAY * 12, period_s=60) if with_head_start else None)
    meter.metering.engine.listen("tea")
    meter.run((120, 0), (180, 2400))
    assert "once a day" in finds.listed(meter.learner)[0].description


def test_a_board_is_sent_only_the_sections_that_it_reads():
    sections = saved.sections(learned(*KETTLE * 3))
    with_more = build_container(sections | {b"MORE": sections[b"FNAM"]})
    assert Payload.parse(with_more, "home.nilm").data == build_container(sections)
