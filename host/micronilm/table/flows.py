"""The flows: where a home's power comes from. They are columns of the table, and never appliances.

    grid      watts through the meter: positive is importing, negative exporting
    solar     watts from the panels: positive is producing, and a little below zero an inverter's own draw
    battery   positive is discharging, negative charging

`mains`, the home's own use, is their sum. A file needs `mains` or `grid`. A loaded table always has `mains`, and has
`grid` if it has any flow. A flow is NaN where it is not known. Results carry the flows through unchanged.

A meter counts its import and its export apart, and a long row may hold some of each. What cancels out in `grid` is kept
in `both_ways`, which travels with the flows and is in no sum but the bill's.

Imports nothing heavy, so that a live feed can share the sum.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from micronilm.errors import MicronilmError
from nilmcore.limits import MOST_WATTS, NOT_APPLIANCES

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

GRID, SOLAR, BATTERY = FLOWS = ("grid", "solar", "battery")
BOTH_WAYS = "both_ways"
CARRIED = (*FLOWS, BOTH_WAYS)
RESERVED = (*NOT_APPLIANCES, *CARRIED)  # no appliance's column has one of these names
NOISE_W = 20  # a clamp on an idle cable may read this far from zero
NEGLIGIBLE_SHARE = 0.002  # of the energy

LACKS_SOLAR = "lacks_solar"  # in `attrs`, since one piece of a table may hold no export
_SOLAR_IS_ESTIMATED = "solar_is_estimated"

Watts = TypeVar("Watts", float, "NDArray[Any]")


def mains_of(flows_w: Mapping[str, Watts]) -> Watts:
    """The home's own use. It may dip below zero, as an inverter reports a cloud later than the meter does."""
    mains_w: Watts = flows_w[GRID] + flows_w.get(SOLAR, 0) + flows_w.get(BATTERY, 0)
    return mains_w


def grid_of(mains_w: Watts, flows_w: Mapping[str, Watts]) -> Watts:
    grid_w: Watts = mains_w - flows_w.get(SOLAR, 0) - flows_w.get(BATTERY, 0)
    return grid_w


def flow_names(table: "pd.DataFrame") -> list[str]:
    return [name for name in FLOWS if name in table.columns]


def carried_names(table: "pd.DataFrame") -> list[str]:
    return [name for name in CARRIED if name in table.columns]


def in_and_out(net_w: "NDArray[Any]", both_ways_w: "NDArray[Any] | float") -> "tuple[NDArray[Any], NDArray[Any]]":
    """What the meter's two registers count."""
    return net_w.clip(min=0) + both_ways_w, both_ways_w - net_w.clip(max=0)


def load_name(name: str) -> str:
    """The column of an appliance that was given a flow's name before there were flows."""
    return f"{name}_load" if name.casefold() in CARRIED else name


def sends_power_out(net_w: "NDArray[Any]") -> bool:
    return bool(-net_w.sum(where=net_w < -NOISE_W) > NEGLIGIBLE_SHARE * net_w.sum(where=net_w > 0))


def lacks_solar(table: "pd.DataFrame") -> bool:
    """Whether the grid exports power that no column accounts for. Then `mains` is only a lower bound: 0 W by day.

    Any piece or slice of a loaded table answers for the whole. `with_estimated_solar` mends it.
    """
    if GRID not in table.columns or SOLAR in table.columns:
        return False
    if LACKS_SOLAR in table.attrs:
        return bool(table.attrs[LACKS_SOLAR])
    net_w = mains_of({name: table[name].to_numpy(float) for name in flow_names(table)})
    is_the_suns = BOTH_WAYS in table.columns and BATTERY not in table.columns  # a battery overshoots both ways
    in_w, out_w = in_and_out(net_w, table[BOTH_WAYS].fillna(0).to_numpy(float) if is_the_suns else 0)
    if not out_w.sum(where=out_w > NOISE_W) > NEGLIGIBLE_SHARE * in_w.sum(where=in_w > 0):
        return False
    return "mains" not in table.columns or bool((table["mains"] - in_w)[out_w > NOISE_W].median() <= NOISE_W)


def refuse_if_lacks_solar(table: "pd.DataFrame") -> None:
    """For whatever would take a lower bound for the home's use."""
    if lacks_solar(table):
        raise MicronilmError(
            "the grid exports and there is no `solar` column, so what the home uses by day is not known; add the "
            "inverter's output with `micronilm convert --generation`, or count only what is drawn with --import-only"
        )


def with_estimated_solar(table: "pd.DataFrame", solar_w: "NDArray[Any]") -> "pd.DataFrame":
    """A table or a piece that lacked `solar`: now with it, marked as estimated, and with the `mains` to match."""
    mended = table.assign(solar=solar_w)
    mains_w = mains_of({name: mended[name].to_numpy(float) for name in flow_names(mended)})
    mended["mains"] = mains_w.clip(0, MOST_WATTS).round().astype("int32")
    mended.attrs = {**table.attrs, _SOLAR_IS_ESTIMATED: True}
    return mended


def solar_is_estimated(table: "pd.DataFrame") -> bool:
    """A result shows it by the order of its columns, which CSV, Parquet and spreadsheets all keep.

    Measured flows stand beside `mains`. An estimated `solar` comes last, after `other`:

        time,mains,grid,solar,fridge,always_on,other     measured
        time,mains,grid,fridge,always_on,other,solar     estimated

    So call `with_estimated_solar` on a table's pieces, and `with_flows` does the rest. No home file is needed.
    """
    names = list(table.columns)
    is_last = SOLAR in names and "other" in names[: names.index(SOLAR)]
    return is_last or SOLAR in names and bool(table.attrs.get(_SOLAR_IS_ESTIMATED))


def supply_of(table: "pd.DataFrame") -> "pd.DataFrame":
    """The time, the mains and the flows, without the appliances."""
    supply = table[["time", "mains", *carried_names(table)]]
    supply.attrs = {**table.attrs, _SOLAR_IS_ESTIMATED: solar_is_estimated(table)}
    return supply


def with_flows(result: "pd.DataFrame", table: "pd.DataFrame") -> "pd.DataFrame":
    """Puts the flows of a table's rows into the result for those same rows, in place."""
    for name in reversed(carried_names(table)):
        is_last = name == SOLAR and solar_is_estimated(table)
        result.insert(len(result.columns) if is_last else 2, name, table[name].to_numpy())
    return result
