"""When a model is compiled, from what, and what becomes of it. Jobs are done in this process, or not at all."""

import asyncio
import itertools
import shutil

import pandas as pd
import pytest

import micronilm
from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Home
from micronilm.home.file import load_home, write_home
from micronilm.live.storage import Folder
from micronilm.service import jobs
from micronilm.service.history import MAINS, History
from micronilm.service.jobs import learn as learning_job
from micronilm.service.jobs.report import write_report
from micronilm.service.jobs.tables import import_table, pieces_of, renamed
from micronilm.service.learning import Learning
from micronilm.service.state import HISTORY, WORK
from rigs.running import home_with_finds
from rigs.service import START_S, parts, put
from support import GOLDEN

DAY_S = 86_400


def jobs_begun(service, monkeypatch, do=None):
    """Lets the learning look round once, and returns the compiles that it asked for."""

    async def done(job):
        begun.append(job)
        if job.task == "report":
            raise asyncio.CancelledError
        return do(job) if do else jobs.Answer(words="Kept")

    async def look():
        (learning := Learning(service.config, service.state, service.feed)).want_report()
        with pytest.raises(asyncio.CancelledError):
            await learning.keep_learning()

    begun = []
    monkeypatch.setattr(jobs, "do", done)
    monkeypatch.setattr("micronilm.service.learning._LOOK_S", 0.001)
    (service.state.path / "report.html").unlink(missing_ok=True)
    asyncio.run(look())
    return [job for job in begun if job.task == "learn"]


def job_for(folder, task="learn", **details):
    plain = dict(now_s=START_S + 400 * DAY_S, quantity="real", timezone="UTC", region=None, prices={})
    return jobs.Job(task=task, state=folder, **plain | details)


def test_it_compiles_as_the_history_doubles_and_then_each_week(tmp_path, monkeypatch):
    with parts(tmp_path) as service:
        days = []
        for day in range(1, 28):
            service.station.history.add(MAINS, START_S + day * DAY_S, DAY_S, 100)
            service.station.history.save()
            days += [day] * len(jobs_begun(service, monkeypatch))
        assert days == [3, 6, 12, 19, 26]
        service.station.routing.problem = service.station.routing.engine.problem = (
            "fridge has not matched the model for 3 days; compile"
        )
        assert [job.home_changed for job in jobs_begun(service, monkeypatch)] == [True]
        service.owner.declare("kettle", True)
    with parts(tmp_path) as service:
        assert [job.owner_spoke for job in jobs_begun(service, monkeypatch)] == [True]
        service.owner.declare("kettle", None)
        assert service.owner.home.has == service.owner.home.lacks == []


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_history_that_starts_again_is_learned_though_it_is_as_long_as_the_last(tmp_path, monkeypatch, is_damaged):
    """As when a recorder has the same days of the right sensor as it had of the wrong one."""

    def compiles_of_ten_days(service, watts):
        service.station.history.add(MAINS, START_S, 10 * DAY_S, watts)
        service.station.history.save()
        return len(jobs_begun(service, monkeypatch))

    with parts(tmp_path) as service:
        assert compiles_of_ten_days(service, 5) == 1
        service.state.notes.tally_from_s = None
        service.station.save()
    (tmp_path / HISTORY).write_bytes(b"rubbish" * 1000) if is_damaged else (tmp_path / HISTORY).unlink()
    with parts(tmp_path) as service:
        assert compiles_of_ten_days(service, 300) == 1
        assert service.state.notes.tally_from_s == (None if is_damaged else 0), "only the owner disowns the past"


def test_what_is_said_of_pulses_reaches_the_first_compile(tmp_path):
    put(tmp_path, "finds.nilm", home_with_finds())
    with parts(tmp_path) as service:
        first, second, _ = (column.label for column in service.owner.home.listed())
        service.owner.name(first, "Urn")
        service.owner.reject(second)
        service.owner.mark("oven", START_S, START_S + 600)
    with parts(tmp_path) as service:
        home = service.station.routing.home_to_learn()
        assert [(one.name, one.find) for one in home.listed()] == [("Urn", 1), ("", 3), ("", 0)]
        assert [home[mark.appliance].label for mark in home.marks] == home.has == ["oven"]


def test_a_table_comes_back_from_the_history_with_its_gaps_and_plugs(tmp_path):
    table = micronilm.simulate_home(1, 10)[["time", "mains", "kettle"]].drop(index=range(1000, 2000))
    table = table.assign(kettle=table["kettle"].where(table.index < 5000)).reset_index(drop=True)
    table.to_csv(tmp_path / "table.csv", index=False)
    job, history = job_for(tmp_path, "import", table=tmp_path / "table.csv"), History(tmp_path / "history.sqlite")
    import_table(job)
    stored = pd.concat(pieces_of(job, history.hours(MAINS, job.now_s), {"kettle": "kettle"}), ignore_index=True)
    pd.testing.assert_frame_equal(stored, table, check_dtype=False)


def test_plugs_can_be_renamed_merged_and_rejected(tmp_path, monkeypatch):
    with parts(tmp_path) as service:
        service.station.history.add(MAINS, START_S, 3 * DAY_S, 100)
        for first_s, (plug, watts) in enumerate({"a": 10, "b": 20, "c": 40}.items()):
            service.station.history.add(plug, START_S + 10 * first_s, 20, watts)
        service.station.save()
        jobs_begun(service, monkeypatch)
        service.owner.name("a", "b")
        service.owner.name("b", "lamp")
        service.owner.reject("c")
    with parts(tmp_path) as service:
        [job] = jobs_begun(service, monkeypatch)
    table = next(pieces_of(job, [START_S // 3600], job.plugs))
    assert list(table) == ["time", "mains", "lamp"] and table["lamp"].dropna().tolist() == [10, 30, 20]


def test_a_total_follows_the_recognisers_new_word_for_it(tmp_path, monkeypatch):
    def learned(job):
        home = load_home(tmp_path / WORK / "home.nilm")
        home[1].suggestion, home[2].suggestion = "freezer", "unknown"
        write_home(tmp_path / WORK / "home.nilm", home)
        shutil.copy(tmp_path / "model.nilm", tmp_path / WORK)
        return jobs.Answer(has_model=True)

    put(tmp_path, "model.nilm", (GOLDEN / "trees_live_v1.nilm").read_bytes())
    columns = [Appliance(1, "fridge", kind="fridge"), Appliance(2, "kettle", kind="kettle")]
    write_home(tmp_path / "home.nilm", Home(blank_learner(), columns))
    with parts(tmp_path) as service:
        service.station.history.add(MAINS, START_S, 3 * DAY_S, 100)
        service.station.save()
        ids = service.view.ids
        jobs_begun(service, monkeypatch, learned)
        assert {"freezer", "unknown_2"} <= {*service.view.names} and service.view.ids == ids


def test_a_new_plug_goes_by_what_the_owner_calls_its_appliance(tmp_path, monkeypatch):
    def learned(job):
        for name in "home.nilm", "model.nilm":
            shutil.copy(tmp_path / name, tmp_path / WORK)
        return jobs.Answer(has_model=True)

    put(tmp_path, "model.nilm", (GOLDEN / "trees_live_v1.nilm").read_bytes())
    write_home(tmp_path / "home.nilm", Home(blank_learner(), [Appliance(1, "fridge", kind="fridge")]))
    with parts(tmp_path) as service:
        service.owner.name("fridge", "Larder")
        for series in MAINS, "fridge":
            service.station.history.add(series, START_S, 3 * DAY_S, 100)
        service.station.save()
        jobs_begun(service, monkeypatch, learned)
        assert service.owner.plugs() == {"fridge": "Larder"}
        service.owner.reject("Larder")
        assert not service.owner.plugs()


def test_what_a_plug_taught_is_no_guess_in_the_report(tmp_path):
    put(tmp_path, "model.nilm", (GOLDEN / "trees_live_v1.nilm").read_bytes())
    columns = [Appliance(1, "fridge", 77, kind="fridge"), Appliance(2, "kettle", 88, kind="kettle")]
    write_home(tmp_path / "home.nilm", Home(blank_learner(), columns))
    with parts(tmp_path) as service:
        service.owner.notice_plugs(["fridge"])
        service.station.save()
        service.state.work()
    micronilm.simulate_home(1, 10)[["time", "mains"]].to_csv(tmp_path / "table.csv", index=False)
    import_table(job_for(tmp_path, "import", table=tmp_path / "table.csv"))
    write_report(job_for(tmp_path, "report", parts=service.station.routing.identities))
    page = (tmp_path / WORK / "report.html").read_text("utf-8")
    assert "88% guess" in page and "77% guess" not in page and "<bdi>Fridge</bdi>" in page


def test_merged_appliances_add_up_and_rejected_ones_are_other():
    result = pd.DataFrame({"time": [0], "mains": [15], "a": [1], "b": [2], "c": [4], "other": [8]})
    assert renamed(result, {"a": "c", "b": "c"}).iloc[0].to_dict() == {"time": 0, "mains": 15, "other": 12, "c": 3}


@pytest.mark.slow
def test_a_model_that_does_worse_is_not_taken(learned_folder, monkeypatch):
    state = learned_folder / "state"
    good = micronilm.ModelFile.load(state / "model.nilm")
    stranger = micronilm.simulate_home(1, 10)
    bad = micronilm.compile(stranger.assign(kettle=stranger["fridge"])[["time", "mains", "kettle"]], method="paper")

    def is_taken(old, new):
        old.save(state / "model.nilm")
        shutil.copy(state / "home.nilm", state / WORK)
        numbers = {name: load_home(state / "home.nilm").called(name).identity for name in old.core.names}
        monkeypatch.setattr(learning_job, "compile", lambda *_, **__: new)
        return learning_job.learn(job_for(state, parts=numbers)).has_model

    assert not is_taken(good, bad) and is_taken(bad, good)


@pytest.mark.slow
def test_a_renamed_total_goes_on_through_a_compile_and_a_failure_at_any_write(learned_folder, monkeypatch):
    def run_kettle(service):
        for watts, seconds in (100, 600), (2900, 180), (100, 300):
            service.play(watts, seconds)
        service.station.stop()
        return service.view.reading()["wh"]

    def compile_once(job):
        if not made:
            assert learning_job.learn(job).has_model
            made.update({name: (job.state / WORK / name).read_bytes() for name in ("home.nilm", "model.nilm")})
        for name, data in made.items():
            (job.state / WORK / name).write_bytes(data)
        return jobs.Answer(has_model=True)

    def dying(folder, name, *pieces):
        if next(writes) >= last_write:
            raise asyncio.CancelledError
        replace(folder, name, *pieces)

    state, made, replace = learned_folder / "state", {}, Folder.replace
    with parts(state) as service:
        first_wh = run_kettle(service)["kettle"]
        service.owner.name("kettle", "Tea")
        ids = set(service.view.ids)
    for last_write in itertools.count():
        copy, writes = shutil.copytree(state, learned_folder / str(last_write)), itertools.count()
        with parts(copy) as service, monkeypatch.context() as patch:
            patch.setattr(Folder, "replace", dying)
            jobs_begun(service, patch, compile_once)
        with parts(copy) as service:
            totals = run_kettle(service)
            assert totals["Tea"] == pytest.approx(2 * first_wh, rel=0.2) and first_wh > 100 and "kettle" not in totals
            assert "kettle" in ids & set(service.view.ids), "so its entities stay"
            if not service.state.notes.must_learn:
                assert "Tea" in service.station.routing.identities and last_write > 2
                break


def test_a_smart_meters_download_is_said_to_teach_little_and_no_flag_of_compile_is_advised(tmp_path):
    rows = pd.RangeIndex(3 * 48)
    pd.DataFrame({"time": START_S + 1800 * rows, "mains": 200 + rows % 7}).to_csv(tmp_path / "table.csv", index=False)
    with parts(tmp_path) as service:
        write_home(service.state.work() / "home.nilm", service.station.routing.home_to_learn())
    assert "30 minutes apart" in import_table(job_for(tmp_path, "import", table=tmp_path / "table.csv")).words
    with pytest.raises(micronilm.MicronilmError, match="no appliance was recognised") as refusal:
        learning_job.learn(job_for(tmp_path))
    assert "--finds" not in str(refusal.value)
