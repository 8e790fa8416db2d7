"""Reads a home's meters, plugs and prices from its Energy dashboard."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from micronilm.errors import MicronilmError
from micronilm.home.names import checked, meaning
from micronilm.service.config import MOST_PHASES, MOST_PLUGS
from micronilm.service.readings.series import UNITS, WATTS_IN, Role
from micronilm.service.sources.websocket import Connection, unit_in
from nilmcore.limits import MOST_NAME_BYTES

_MOST_SENSORS = 300
_PER_KWH = re.compile(r".*/ ?[km]wh", re.IGNORECASE)
_LIKE_A_METER = (
    (r"grid|mains|meter|house|home|\bnet\b|\bp1\b|total|consum|import|demand", 2),
    (r"solar|\bpv|batter|plug|export|return|forecast|estimat|today|daily|month|max|min\b|peak|average", -3),
    (r"phase|\bl[123]\b|appar", -1),
)
_OF_A_PLUGS_SENSOR = re.compile(r"( (smart|plug|socket|total|current|energy|power|consumption|usage))+$", re.IGNORECASE)

_Entry = Mapping[str, Any]  # a source or a device, as the dashboard's preferences have it


@dataclass(frozen=True)
class Sensor:
    id: str
    name: str
    unit: str
    device: str | None = None

    @property
    def is_power(self) -> bool:
        return self.unit in WATTS_IN


@dataclass
class Proposal:
    sensors: list[Sensor]  # all of power or energy, the likeliest meter first
    timezone: str
    currency: str
    roles: dict[Role, list[str]] = field(default_factory=dict)  # empty if the dashboard names no meter that we can read
    inverted: list[Role] = field(default_factory=list)
    plugs: dict[str, str] = field(default_factory=dict)  # by entity, a name
    tariff: dict[str, Any] = field(default_factory=dict)  # as in [report]


async def proposal_from(connection: Connection, node: str) -> Proposal:
    """`node` is our own name in Home Assistant."""
    asked = "get_config", "get_states", "config/entity_registry/list", "config/device_registry/list"
    home, states, registry, devices = [await connection.ask(command) for command in asked]
    meters = {device["id"] for device in devices if device["model"] == "micronilm"}
    measured = re.compile(rf"(?!{node}-)\w+-(mains|grid-\w+)-\w+")  # by a board; all else of theirs is an estimate
    ours = {
        one["entity_id"] for one in registry if one["device_id"] in meters and not measured.fullmatch(one["unique_id"])
    }
    states = [state for state in states if state["entity_id"] not in ours]
    return proposal_of(home, states, registry, await connection.dashboard())


def proposal_of(home: _Entry, states: list[_Entry], registry: list[_Entry], dashboard: _Entry) -> Proposal:
    devices = {one["entity_id"]: one["device_id"] for one in registry}
    attributes = {one["entity_id"]: one["attributes"] for one in states}
    sensors = {
        entity: Sensor(entity, str(its.get("friendly_name", entity)), unit_in(its), devices.get(entity))
        for entity, its in attributes.items()
        if unit_in(its) in UNITS and entity.startswith("sensor.")
    }
    reader = _Reader(sensors, dashboard["energy_sources"])
    roles, inverted, is_the_grid = reader.supply()
    used = {entity for entities in roles.values() for entity in entities}
    plugs = reader.plugs(dashboard["device_consumption"], used)
    meters = {sensors[entity].device for entity in roles.get(Role.GRID, ())} - {None}
    ranked = sorted(
        sensors.values(), key=lambda one: (one.id not in used | {*plugs}, -_likelihood(one, meters), one.id)
    )
    tariff = _tariff(reader.of_type("grid"), attributes) if is_the_grid else {}
    return Proposal(ranked[:_MOST_SENSORS], home["time_zone"], home["currency"], roles, inverted, plugs, tariff)


class _Reader:
    def __init__(self, sensors: Mapping[str, Sensor], sources: list[_Entry]) -> None:
        self._sensors, self._sources = sensors, sources

    def of_type(self, kind: str) -> list[_Entry]:
        return [source for source in self._sources if source["type"] == kind]

    def supply(self) -> tuple[dict[Role, list[str]], list[Role], bool]:
        """The sensors, the roles whose sign is turned, and whether the meter is that of the grid and so is billed."""
        (grid, grid_is_inverted), (battery, battery_is_inverted) = (
            self._two_way("grid", Role.GRID, Role.EXPORT),
            self._two_way("battery", Role.BATTERY, Role.CHARGE),
        )
        solar = [self._finest(source, "stat_energy_from") for source in self.of_type("solar")]
        has_supplies = bool(solar or self.of_type("battery"))
        if whole := [entity for source in self.of_type("home") if (entity := self._finest(source, "stat_energy_to"))]:
            is_finer = grid and self._sensors[whole[0]].is_power and not self._sensors[grid[Role.GRID][0]].is_power
            if not grid or is_finer and not has_supplies:
                return {Role.GRID: whole}, [], not has_supplies
        if not grid:
            return {}, [], True
        roles = grid | ({Role.SOLAR: panels} if (panels := self._all(solar)) else {}) | battery
        return roles, [Role.GRID] * grid_is_inverted + [Role.BATTERY] * battery_is_inverted, True

    def plugs(self, devices: list[_Entry], used: set[str]) -> dict[str, str]:
        """A device that includes another is a circuit, and no appliance."""
        circuits = {device.get("included_in_stat") for device in devices}
        plugs: dict[str, str] = {}
        for device in devices:
            entity = self._finest(device, "stat_consumption")
            if entity and entity not in used and device["stat_consumption"] not in circuits and len(plugs) < MOST_PLUGS:
                plugs[entity] = _plug_name(device.get("name") or self._sensors[entity].name, plugs.values())
        return plugs

    def _two_way(self, kind: str, inward: Role, outward: Role) -> tuple[dict[Role, list[str]], bool]:
        """The owner's own power sensors come first: those that Home Assistant makes of them have less history."""
        sources = self.of_type(kind)
        powers = [source.get("power_config") or source for source in sources]

        def named(entries: list[_Entry], key: str) -> list[str]:
            return self._all(entry[key] for entry in entries if entry.get(key))

        def is_everywhere(entries: list[_Entry], key: str) -> bool:
            """Two tariffs of one meter are two sources, and only one of them has its power."""
            metered = [entry for entry, source in zip(entries, sources, strict=True) if source.get("stat_rate")]
            return bool(named(entries, key)) and all(key in entry for entry in (metered if kind == "grid" else entries))

        if is_everywhere(powers, "stat_rate_inverted"):
            return {inward: named(powers, "stat_rate_inverted")}, True
        if is_everywhere(powers, "stat_rate_from") and named(powers, "stat_rate_to"):
            return {inward: named(powers, "stat_rate_from"), outward: named(powers, "stat_rate_to")}, False
        if is_everywhere(sources, "stat_rate"):
            return {inward: named(sources, "stat_rate")}, False
        counters = named(sources, "stat_energy_from")
        if counters and any(source.get("stat_energy_to") for source in sources):
            returned = named(sources, "stat_energy_to")
            return {inward: counters, outward: returned} if returned else {}, False
        beside = {self._power_beside(counter) for counter in counters}
        return {inward: len(beside) == 1 and self._all(beside) or counters} if counters else {}, False

    def _finest(self, entry: _Entry, counter_key: str) -> str | None:
        counter = entry[counter_key]
        choices = entry.get("stat_rate"), self._power_beside(counter), counter
        return next((entity for entity in choices if entity in self._sensors), None)

    def _power_beside(self, counter: str) -> str | None:
        """If its device has just one, which then measures the same."""
        device = self._sensors[counter].device if counter in self._sensors else None
        powers = [one.id for one in self._sensors.values() if device and one.device == device and one.unit[-1] == "W"]
        return powers[0] if len(powers) == 1 else None

    def _all(self, entities: Iterable[str | None]) -> list[str]:
        """Or none, since a part of the sum would pass for the whole."""
        wanted = [*dict.fromkeys(entities)]
        known = [entity for entity in wanted if entity and entity in self._sensors]
        return known if len(known) == len(wanted) <= MOST_PHASES else []


def _likelihood(sensor: Sensor, meters: set[str | None]) -> int:
    words = re.sub(r"[_.]", " ", f"{sensor.id} {sensor.name}".lower())
    by_name = sum(points for pattern, points in _LIKE_A_METER if re.search(pattern, words))
    return by_name + 4 * sensor.is_power + 3 * (sensor.device in meters)


def _plug_name(title: str, taken: Iterable[str]) -> str:
    name = _OF_A_PLUGS_SENSOR.sub("", title).encode()[: MOST_NAME_BYTES - 3].decode(errors="ignore")
    meanings = {*map(meaning, taken)}
    for wanted in name, *(f"{base} {number}" for base in (name, "Plug") for number in range(2, MOST_PLUGS + 2)):
        with suppress(MicronilmError):
            if (wanted := checked(wanted)) and meaning(wanted) not in meanings:
                break
    return wanted


def _tariff(grids: list[_Entry], attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Counters with prices of their own do not say when each holds, so they give none."""

    def shared(counter_key: str, price_key: str) -> Any:
        prices = {grid.get(price_key) for grid in grids if grid.get(counter_key)}
        return prices.pop() if len(prices) == 1 else None

    tariff: dict[str, Any] = {}
    for term, counter_key, ending in ("price", "stat_energy_from", ""), ("export_price", "stat_energy_to", "_export"):
        entity, number = (shared(counter_key, f"{kind}_energy_price{ending}") for kind in ("entity", "number"))
        if _PER_KWH.fullmatch(unit_in(attributes.get(entity, {}))):
            tariff[f"{term}_entity"] = entity
        elif number is not None and number >= 0:
            tariff[term] = number if number < 1 else f"{number}/kWh"  # which would otherwise be taken for cents
    if (daily := max((grid["cost_adjustment_day"] for grid in grids), default=0)) > 0:
        tariff["standing_charge"] = daily if daily < 1 else f"{daily}/day"
    return tariff
