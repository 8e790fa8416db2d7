from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

import micronilm
from micronilm.discovery.api import Discovery
from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Home
from micronilm.models.compiler.labels import labelled
from micronilm.models.methods import Origin
from micronilm.scoring.measures import misassigned

DAY = 1440


@pytest.fixture(scope="module")
def home():
    return micronilm.simulate_home(12, 60)


@pytest.fixture(scope="module")
def found(home):
    """A discovery that is right, but unsure of the microwave, and whose owner named the washing machine."""
    columns = [
        Appliance(1, "fridge", kind="fridge"),
        Appliance(2, "kettle", kind="kettle"),
        Appliance(3, kind="microwave"),
    ]
    columns += [Appliance(4, name="Washer"), Appliance(5, name="sauna"), Appliance(6, "heater")]
    table = home.rename(columns={"microwave": "unknown_3", "washing_machine": "Washer", "dishwasher": "heater_6"})
    return Discovery(table.assign(sauna=0), Home(blank_learner(), columns))


def origins(table, found, fill=False):
    table, labels = labelled(table, found, fill=fill, timezone="UTC")
    assert (table.iloc[:, 2:].sum(axis=1) <= table["mains"] + 5).all()
    return {name: label.origin for name, label in zip(table.columns[2:], labels, strict=True)}


def test_the_mains_alone_takes_what_is_named_or_surely_recognised(home, found, caplog):
    expected = {"Washer": Origin.OWNER, "fridge": Origin.RECOGNISER, "kettle": Origin.RECOGNISER}
    assert origins(home[["time", "mains"]], found) == expected
    assert "Left out sauna" in caplog.text


@pytest.mark.parametrize("plug", ["Kettle", "plug_7"])
def test_a_plug_outranks_a_find_of_the_same_appliance_by_any_name(home, found, plug):
    table = home[["time", "mains"]].assign(**{plug: home["kettle"]})
    assert origins(table, found) == {plug: Origin.PLUG, "Washer": Origin.OWNER}
    assert origins(table, found, fill=True) == {plug: Origin.PLUG, "Washer": Origin.OWNER, "fridge": Origin.RECOGNISER}


def test_a_name_changes_neither_the_kind_nor_the_place_of_what_is_learned(home, found):
    renamed = deepcopy(found)
    renamed.home.name(2, name := "Théière" * 6)
    renamed.table.rename(columns={"kettle": name}, inplace=True)
    (table, labels), (same, same_labels) = (
        labelled(home[["time", "mains"]], one, fill=False, timezone="UTC") for one in (found, renamed)
    )
    assert [label.kind for label in same_labels] == [label.kind for label in labels] == ["fridge", "kettle", ""]
    assert (same.to_numpy() == table.to_numpy()).all() and len(same.columns[3].encode()) <= 48


def test_the_columns_of_a_result_are_not_taken_for_plugs(home):
    result = home[:600][["time", "mains", "fridge"]].assign(other=0)
    summary = micronilm.inspect(micronilm.compile(result))
    assert summary.origins == {"fridge": Origin.RESULT} and not summary.held_out


@pytest.mark.slow
def test_the_mains_alone_gives_a_model_that_claims_no_accuracy(cli, tmp_path, home):
    home[: 9 * DAY][["time", "mains"]].to_csv(tmp_path / "mains.csv", index=False)
    printed = cli("compile", "mains.csv", "-o", "m.nilm", cwd=tmp_path).stdout
    assert "the recogniser" in printed and "accuracy is not known" in printed and "misassigned" not in printed
    unseen, names = home[9 * DAY :], ["fridge", "dishwasher", "kettle"]
    assert misassigned(micronilm.run(tmp_path / "m.nilm", unseen)[names], unseen[names]) < 0.25


@pytest.mark.slow
def test_a_renamed_kettle_compiles_to_the_same_model():
    mains = micronilm.simulate_home(3, 60)[["time", "mains"]]
    home = micronilm.discover(mains).home
    before = micronilm.compile(mains, finds=home)
    home.name(home.called("kettle").identity, "Théière")
    after = micronilm.compile(mains, finds=home)
    assert "Théière" in after.core.names
    assert (micronilm.run(before, mains).to_numpy() == micronilm.run(after, mains).to_numpy()).all()


@pytest.mark.slow
def test_two_plugs_that_move_make_one_model(cli, tmp_path):
    home = micronilm.simulate_home(20, 60)
    first, unseen = np.arange(len(home)) < 8 * DAY, home[16 * DAY :]
    plugs = {"a": home["fridge"].where(first, home["kettle"]), "b": home["dishwasher"].where(first, home["microwave"])}
    home[["time", "mains"]].assign(**plugs)[: 16 * DAY].to_csv(tmp_path / "t.csv", index=False)
    moved = pd.Timestamp(home["time"][8 * DAY], unit="s", tz="UTC")
    lines = ["plug,appliance,since", "a,fridge,", "b,dishwasher,", f"a,kettle,{moved}", f"b,microwave,{moved}"]
    (tmp_path / "moves.csv").write_text("\n".join(lines))
    cli("compile", "t.csv", "--moves", "moves.csv", "-o", "m.nilm", cwd=tmp_path)
    result, names = micronilm.run(tmp_path / "m.nilm", unseen), ["fridge", "dishwasher", "kettle", "microwave"]
    assert result.attrs["fallbacks"] < 0.02 * len(unseen) and misassigned(result[names], unseen[names]) < 0.25
