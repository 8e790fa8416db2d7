"""How far the recogniser reaches beyond the homes that it learned from: `python -m tools.recogniser.reach FOLDER PART`.

FOLDER is the one that `tools.recogniser` was given. Settings were chosen with every other Swiss and solar home in view,
from the first; the rest are the check.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import micronilm
from micronilm.households.dice import Dice
from micronilm.households.panels import sunshine
from micronilm.households.place import Place
from micronilm.scoring.measures import misassigned
from micronilm.table.units import DAY_S
from tools.datasets import recording
from tools.discovery_accuracy import homes_in, judged, pooled, unseen

_HEATED_SHARE = 0.25  # of the energy
_HEATING = ["heat_pump", "heater"]
_ROOFED = ("more_houses/emporia_barn", "more_houses/ideal175", "more_houses/ukdale1", "houses/refit2_8s")
_SOLAR_SHARE = 0.6  # of the home's use
_SENSOR_PERIOD_S = 300
_SPRING = Place(latitude_degrees=48, first_day=100, mean_c=10, seasonal_c=8, daily_c=4)


def heating(_: Path) -> None:
    """Homes whose owners said how they are heated, in a winter when hardly any had an electric car."""
    rows = []
    for kind in _HEATING:
        for number, name in enumerate(name for name in homes_in("swiss") if name.startswith(f"swiss/{kind}_")):
            energy = micronilm.discover(recording(name)).table.sum()
            shares = energy.reindex([*_HEATING, "car_charger"], fill_value=0) / energy["mains"]
            found = shares[_HEATING].sum() >= _HEATED_SHARE
            verdicts = {"car": shares["car_charger"] > 0, "found": found}
            verdicts["right"] = found and shares[_HEATING].idxmax() == kind
            rows.append({"half": ("in view", "check")[number % 2], "kind": kind, "homes": 1, **verdicts})
    print(pd.DataFrame(rows).groupby(["half", "kind"]).sum())


def solar(_: Path) -> None:
    """From the grid's signed power alone, against the inverter's own record."""
    rows = {}
    for number, name in enumerate(homes_in("solar")):
        home = pd.read_csv(recording(name)).dropna(subset=["mains", "solar"])
        result = micronilm.discover(home[["time"]].assign(grid=home["mains"] - home["solar"])).table
        made_w, true_w = result.reindex(columns=["solar"], fill_value=0)["solar"].to_numpy(), home["solar"].to_numpy()
        if true_w.sum() > 0:
            errors = {"misassigned": misassigned(made_w, true_w), "total": abs(made_w.sum() / true_w.sum() - 1)}
        else:
            errors = {"invented": made_w.sum() / home["mains"].sum()}
        rows[("in view", "check")[number % 2], name] = errors
    table = pd.DataFrame(rows).T.sort_index()
    print(table.round(3), table.groupby(level=0).mean().round(3), table.mean().round(3), sep="\n")


def roofed(folder: Path) -> None:
    """Sub-metered homes under a simulated roof, as four kinds of meter would see them."""
    tables: dict[str, list[pd.DataFrame]] = {}
    for seed, name in enumerate(_ROOFED):
        with unseen(name, folder) as house:
            minutes = (house["time"] - house["time"].iloc[0] // DAY_S * DAY_S).to_numpy() // 60
            made = sunshine(Dice(seed), _SPRING, minutes[-1] + 1, 60)
            made *= _SOLAR_SHARE * house["mains"].sum() / made[minutes].sum()
            grid_w, held = house["mains"] - np.round(made[minutes]), _SENSOR_PERIOD_S // 60
            meters = {
                "no panels": {"mains": house["mains"]},
                "a slow solar sensor": {"grid": grid_w, "solar": np.round(made[minutes // held * held])},
                "the grid alone": {"grid": grid_w},
                "the import alone": {"mains": grid_w.clip(lower=0)},
            }
            for meter, columns in meters.items():
                result = micronilm.discover(house[["time"]].assign(**columns)).table
                tables.setdefault(meter, []).append(judged(name, house, result, {}))
    for meter, homes in tables.items():
        print(f"{meter}: {pooled(pd.concat(homes)):.3f}")


def main() -> None:
    parts = {part.__name__: part for part in (heating, solar, roofed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder)


if __name__ == "__main__":
    main()
