"""An appliance is one thing for life, whatever its owner says and however often it is learned again."""

import json
import random
import shutil
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest

import micronilm
from metering.home_assistant import Conversation
from micronilm import MicronilmError
from micronilm.home.head_start import learner_bytes
from micronilm.home.names import meaning
from micronilm.service.parts import parts_of
from micronilm.service.state import BOARD, MODEL
from nilmcore.discovery.slots import PERIOD_S
from rigs.running import home_with_finds
from rigs.service import parts, put
from support import GOLDEN


@pytest.fixture(scope="module")
def history():
    return micronilm.simulate_home(3, 60)[["time", "mains"]]


@pytest.fixture(scope="module")
def pulses(history):
    """What the service's own discovery has after those days."""
    learner = micronilm.discover(history, method="pulses").home.learner
    learner.memory.head[PERIOD_S] = 1  # or they would be on probation
    return learner_bytes(learner)


@pytest.fixture(scope="module")
def first_model(tmp_path_factory, history):
    with parts(folder := tmp_path_factory.mktemp("first")) as service:
        learn(service, history)
    return folder


@pytest.fixture
def folder(first_model, tmp_path):
    return shutil.copytree(first_model, tmp_path / "state")


def learn(service, history):
    """As the job does, but by the quicker method."""
    found = micronilm.discover(history, finds=service.station.routing.home_to_learn())
    micronilm.compile(history, finds=found, method="paper").save(service.state.work() / MODEL)
    service.station.use_new_model(found.home)


def boil(service):
    for watts, seconds in (200, 120), (3000, 180), (200, 120):
        service.play(watts, seconds)
    service.station.stop()


def listed(service):
    """The page's list, which has no name twice and adds up to the mains."""
    shown = parts_of(service.station, is_known=True)
    assert len({meaning(part.name) for part in shown}) == len(shown)
    assert sum(part.wh or 0 for part in shown) == service.view.mains_wh
    return {part.name: part for part in shown}


def published(service):
    """What Home Assistant is told: by the unique id of each total, its name and its value."""
    sent = {}
    client = SimpleNamespace(publish=lambda topic, text, _: sent.update({topic: text}), subscribe=lambda *_: None)
    conversation = Conversation(client, service.station.metering, "ha", 10)
    while conversation.speak(0) or conversation.speak(0):  # it pauses once after removals
        pass
    configs = [json.loads(text) for topic, text in sent.items() if topic.endswith("-energy/config") and text]
    states = [json.loads(sent[config["stat_t"].replace("~", config["~"])]) for config in configs]
    return {config["uniq_id"]: (config["name"], state["energy"]) for config, state in zip(configs, states, strict=True)}


def test_a_renamed_kettle_that_was_rejected_comes_back_as_itself(folder, history):
    with parts(folder) as service:
        boil(service)
        service.owner.name("kettle", "Tea")
        before = published(service)["home-kettle-energy"]
        service.owner.reject("Tea")
        learn(service, history)
        assert "Tea" not in listed(service)
        service.owner.declare("kettle", True)
        learn(service, history)
        assert "kettle" not in listed(service) and listed(service)["Tea"].editable
        assert published(service)["home-kettle-energy"] == before and before[0] == "Tea energy" and before[1] > 50


def test_a_fridge_that_is_confirmed_in_the_first_days_is_the_first_models(tmp_path, history, pulses):
    put(tmp_path, "finds.nilm", pulses)
    with parts(tmp_path) as service:
        for _ in range(2):
            boil(service)
        early = listed(service)
        assert sum(part.wh for part in early.values() if part.editable) > 100
        guess = next(name for name in early if name.startswith("fridge_"))
        service.owner.name(guess, guess.replace("_", " "))
        learn(service, history)
        assert [name for name in listed(service) if "fridge" in name] == ["fridge"]
        assert listed(service)["fridge"].id == early[guess].id and listed(service)["fridge"].watts is not None


def test_a_merge_and_its_undo_only_redirect_later_energy(folder):
    def totals_wh():
        return [published(service).get(f"home-{account}-energy", (0, None))[1] for account in ("kettle", "fridge")]

    with parts(folder) as service:
        boil(service)
        (kettle_wh, fridge_wh), kettle = totals_wh(), listed(service)["kettle"]
        service.owner.name("kettle", "Fridge")
        assert totals_wh() == [None, fridge_wh] and listed(service)["fridge"].wh == fridge_wh + kettle_wh
        boil(service)
    with parts(folder) as service:
        _, merged_wh = totals_wh()
        service.owner.undo(kettle.id)
        assert totals_wh() == [kettle_wh, merged_wh] and merged_wh > fridge_wh + 0.7 * kettle_wh > 50
        boil(service)
        assert totals_wh()[0] > 1.7 * kettle_wh


def test_a_rename_is_in_one_file(folder):
    with parts(folder) as service:
        service.owner.name("kettle", name := "湯" * 32)
        service.station.stop()
    assert [path.name for path in folder.glob("*.nilm") if json.dumps(name).encode() in path.read_bytes()] == [
        "home.nilm"
    ]
    with parts(folder) as service:
        assert published(service)["home-kettle-energy"][0] == f"{name} energy"


def test_a_find_is_named_and_merged_from_home_assistant(tmp_path):
    put(tmp_path, "finds.nilm", home_with_finds())
    with parts(tmp_path) as service:
        for find in 1, 2:
            service.station.metering.name_find(find, "Urn")
        with pytest.raises(ValueError, match="the meter itself"):
            service.station.metering.name_find(3, "Always on")
    with parts(tmp_path) as service:
        assert [(find.identity, find.name) for find in service.view.finds] == [(1, "Urn"), (3, "")]
        service.owner.undo(2)
        assert [find.identity for find in service.view.finds] == [1, 2, 3]


@pytest.mark.parametrize("stage", ["pulses", "model"])
def test_a_folder_of_release_0_2_0_keeps_its_names_totals_and_entities(tmp_path, stage):
    """That release wrote these folders, and `published.json` is what it told Home Assistant."""
    folder = shutil.copytree(GOLDEN / f"service_v1_{stage}", tmp_path / "state")
    told = {key: tuple(value) for key, value in json.loads((folder / "published.json").read_text("utf-8")).items()}
    if stage == "model":  # it had not yet been able to give the fridge the kettle's old name
        told["home-fridge-energy"] = "kettle energy", told["home-fridge-energy"][1]
    for _ in range(2):
        with parts(folder) as service:
            for key, (name, wh) in published(service).items():  # a restart books fractions of a Wh to `other`
                assert name == told[key][0] and 0 <= wh - told[key][1] <= 2 * (name in ("Mains energy", "other energy"))
            assert published(service).keys() == told.keys() and listed(service)["Théière"].wh > 50
            assert service.owner.plugs() == {"lamp": "Reading lamp"}
            assert [service.owner.home[mark.appliance].label for mark in service.owner.home.marks] == ["Sauna"]
            assert service.station.stop() and not service.view.problem
    if stage == "model":
        assert service.owner.home.headings[BOARD]["kettle"] == listed(service)["Théière"].id


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow), pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.slow
def test_no_life_doubles_an_appliance_loses_a_name_or_lowers_a_total(tmp_path, history, pulses, seed):
    dice, names, told_wh = random.Random(seed), {}, {}
    put(tmp_path, "finds.nilm", pulses)
    with ExitStack() as life:
        service = life.enter_context(parts(tmp_path))
        for turn in range(1, 61):
            owner, rows = service.owner, [part for part in listed(service).values() if part.editable]
            (row, other), mains_wh = (dice.choices(rows, k=2) if rows else [None] * 2), service.view.mains_wh
            deed = (
                "learn"
                if turn % 15 == 0
                else dice.choice(["name", "merge", "reject", "undo", "undo", "restart", "use"])
            )
            with suppress(MicronilmError):  # a refusal must leave all as it was
                if deed == "learn":
                    learn(service, history)
                elif deed == "restart":
                    life.close()
                    service = life.enter_context(parts(tmp_path))
                elif deed == "use":
                    boil(service)
                elif deed == "undo":
                    for one in dice.sample(owner.home.put_away(), min(1, len(owner.home.put_away()))):
                        owner.undo(one.identity)
                elif row and deed == "name":
                    owner.name(row.name, name := f"Wäsche {turn} {'長' * dice.randrange(30)}".strip())
                    names[row.id] = name
                elif row and deed == "merge" and row is not other:
                    owner.name(row.name, other.name.upper().replace("_", " "))
                elif len(rows) > 3:
                    owner.reject(row.name)
            home, shown = service.owner.home, listed(service)
            for number, name in names.items():
                assert home[number].name == name
                assert home[number] in home.put_away() or shown[name].id == number
            kinds = [one.kind for one in home.appliances if one.kind]
            assert len({*kinds}) == len(kinds)
            for key, (_, wh) in published(service).items():
                assert 0 <= wh - told_wh.get(key, wh) <= service.view.mains_wh - mains_wh + len(shown), (turn, key)
                told_wh[key] = wh
    assert service.view.mode == "model" and names
