"""The state folder: whose files are in it, and what becomes of damaged and older ones."""

import json
import shutil

import pytest

from micronilm import MicronilmError
from micronilm.service.state import State
from rigs.service import START_S, parts
from support import GOLDEN
from tools.service.process import Served


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_with_the_owners_model_and_report_is_refused_untouched(tmp_path):
    served = Served(tmp_path)
    (served.state / "work" / "thesis").mkdir(parents=True)
    for name in "work/thesis/draft.tex", "home.nilm", "report.html":
        (served.state / name).write_text("mine")
    shutil.copy(GOLDEN / "trees_live_v1.nilm", served.state / "model.nilm")
    before = contents(served.state)
    with served:
        assert served.finish() == 1
    assert "'model.nilm'" in served.log and served.log.count("\n") == 1 and contents(served.state) == before


@pytest.mark.parametrize("name", ["token", "lock", "serve.json", "history.sqlite", "finds.nilm", "model.nilm.new"])
def test_so_is_one_with_any_name_that_would_be_written(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(MicronilmError, match="did not write"):
        State(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_other_files_stay_and_one_that_comes_later_is_kept(tmp_path):
    for name in "work/thesis/draft.tex", "keys/house.remote":
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for text in "first", "second", "third":
        with parts(tmp_path) as service:
            service.state.clear_work()
            (service.state.work() / "report.html").write_text(text)
            service.state.keep("report.html")
        if text == "second":
            (tmp_path / "report.html").write_text("mine")
    reports = {path.name: path.read_text() for path in tmp_path.glob("report*")}
    assert reports == {"report.html": "third", "report.kept.html": "mine"}
    assert before.items() <= contents(tmp_path).items()


def test_a_folder_that_was_used_before_there_were_notes_is_ours(tmp_path):
    folder = shutil.copytree(GOLDEN / "service_v1", tmp_path / "state")
    (folder / "serve.json").unlink()
    with parts(folder) as service:
        service.owner.declare("kettle", True)
        assert service.view.mains_wh == 100 and not list(folder.glob("*.kept*"))


def test_an_earlier_releases_folder_writes_no_statistics_until_it_is_asked(tmp_path):
    earlier = shutil.copytree(GOLDEN / "service_v1", tmp_path / "earlier")
    for folder, wish in [(earlier, "none"), (tmp_path / "new", "written")] * 2:
        with parts(folder) as service:
            assert service.state.notes.published.wish == wish and service.station.stop()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:200], lambda data: data[:-9] + b"rubbish!!"])
def test_a_damaged_home_is_set_aside_and_metering_goes_on(tmp_path, damage):
    with parts(tmp_path) as service:
        service.owner.mark("oven", START_S, START_S + 600)
    (tmp_path / "home.nilm").write_bytes(damaged := damage((tmp_path / "home.nilm").read_bytes()))
    with parts(tmp_path) as service:
        service.play(3600, 100)
        assert service.station.stop() and service.view.mains_wh == pytest.approx(100, abs=1)
        assert "home.nilm was damaged" in service.view.problem and service.state.notes.must_learn
        service.owner.declare("kettle", True)
        assert not service.view.problem and (tmp_path / "home.bad.nilm").read_bytes() == damaged


def test_notes_of_a_newer_version_are_left_alone(tmp_path):
    (tmp_path / "serve.json").write_text(json.dumps({"version": 9, "learned_from_s": 0}))
    with pytest.raises(MicronilmError, match="newer version"):
        State(tmp_path)
