"""Reads the service's TOML file. No message here quotes a value, as some are secret."""

import re
import ssl
import tomllib
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from micronilm.board.routes import Cable, Route, ThroughBroker
from micronilm.errors import MicronilmError
from micronilm.reporting.terms import terms_from
from micronilm.service.readings.series import UNITS, Role, Rules, Series
from micronilm.table.flows import BATTERY, GRID, SOLAR
from micronilm.table.units import DAY_S
from micronilm.table.zones import zone_called
from nilmcore.discovery.names import name_fault

MOST_PHASES = 8
MOST_PLUGS = 20

_LARGEST_BYTES = 64 << 10
_TLS_PORT = 8883
_REMOTE = "remote"
_SOURCE_SECTIONS = {Series(role).setting() for role in Role}
_USUAL_UNITS = ("W", "kW", "VA", "kVA", "Wh", "kWh")
_PER_KWH = re.compile(r".*/ ?[km]wh|", re.IGNORECASE)  # or no unit, as an input_number has
_FOR_A_BOARD = {"board", "event_w", "mains", "clamps", "voltage", "wifi", "ble"}  # so that a meter.toml will do


def _matching(pattern: str, wanted: str) -> AfterValidator:
    def checked(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {wanted}")
        return text

    return AfterValidator(checked)


def _unit_called(text: str) -> str:
    if text not in UNITS and not (text := {unit.lower(): unit for unit in _USUAL_UNITS}.get(text.lower(), "")):
        raise ValueError(f"must be one of {', '.join(_USUAL_UNITS)}")
    return text


_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
_Host = Annotated[str, _matching(r"[\w:-]{1,63}(\.[\w-]{1,63}){0,9}", "a host name or an address, with no scheme")]
_Port = Annotated[int, Field(ge=1, le=65535)]
_Topic = Annotated[str, _matching(r"[^+#\0]{1,256}", "one topic of up to 256 letters, with no + or #")]
_Entity = Annotated[str, _matching(r"[a-z0-9_]{1,64}\.[a-z0-9_]{1,190}", "an entity's id, such as sensor.power")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Mqtt(_Section):
    host: _Host
    port: _Port = 1883
    user: str = Field("", max_length=256)
    password: str = Field("", max_length=256, repr=False)
    tls: bool | None = None
    ca_file: str | None = None
    discovery_prefix: Annotated[str, _matching(r"(?=.{1,48}$)[\w-]+(/[\w-]+)*", "a short topic")] = "homeassistant"
    interval_s: int = Field(10, ge=1, le=3600)

    @property
    def uses_tls(self) -> bool:
        return bool(self.port == _TLS_PORT or self.ca_file) if self.tls is None else self.tls

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.password and not self.user:
            raise ValueError("has a password and no user; add the user")
        return self


class HomeAssistant(_Section):
    url: Annotated[str, _matching(r"(http|ws)s?://[\w.:\[\]-]+(/[\w/-]*)?", "like http://homeassistant.local:8123")]
    token: str = Field(min_length=1, max_length=4096, repr=False)
    ca_file: str | None = None


class Signal(_Section):
    """Where to find some watts, or a counter. Several are added up."""

    topic: Annotated[list[_Topic], _ONE_OR_MORE, Field(max_length=MOST_PHASES)] = []
    key: Annotated[list[str], _ONE_OR_MORE, Field(max_length=MOST_PHASES)] = []
    entity: Annotated[list[_Entity], _ONE_OR_MORE, Field(max_length=MOST_PHASES)] = []
    unit: Annotated[str, AfterValidator(_unit_called)] | None = None
    invert: bool | None = None
    direction: Annotated[list[str], _ONE_OR_MORE, Field(max_length=MOST_PHASES)] = []  # one, or one for each key
    availability: Annotated[list[_Topic], _ONE_OR_MORE, Field(max_length=MOST_PHASES)] | None = None


class Source(Signal):
    board: str | None = None  # a serial port, "auto" or "remote"
    stdin: bool = False
    hold_s: int | None = Field(None, ge=1, le=DAY_S)
    export: Signal | None = None
    solar: Signal | None = None
    battery: Signal | None = None
    charge: Signal | None = None

    @property
    def has_a_past(self) -> bool:
        """Whether it keeps readings while `serve` is stopped."""
        return bool(self.entity or self.board)

    def signals(self) -> dict[Role, Signal]:
        given = {role: self if role is Role.GRID else getattr(self, role) for role in Role}
        return {role: signal for role, signal in given.items() if signal}

    def series(self) -> list[Series]:
        """What another section leaves out of its topic and unit is as for the grid."""
        if self.board:
            return [Series(Role.GRID, key="power" * (self.board == _REMOTE), usual_unit="W")]
        return [
            Series(role, address, key, signal.unit, self.unit, signal.invert, direction)
            for role, signal in self.signals().items()
            for address in signal.entity or signal.topic or self.topic or [""]
            for key, direction in zip(signal.key or [""], cycle(signal.direction or [""]), strict=False)
        ]

    def flows(self) -> list[str]:
        """Those that it measures. With none, the grid is the mains."""
        own = [SOLAR] * bool(self.solar) + [BATTERY] * bool(self.battery)
        return [GRID, *own] if own or self.export else []

    def rules(self) -> Rules:
        return Rules(self.hold_s, on_change=bool(self.entity), is_judged=bool(self.board))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(map(bool, (self.topic, self.entity, self.board, self.stdin))) != 1:
            raise ValueError("needs just one of topic, entity, board and stdin")
        signals = self.signals()
        if any(bool(one.entity) != bool(self.entity) or (self.entity and one.topic) for one in signals.values()):
            raise ValueError("and the sections within it must all be entities, or none of them")
        if self.board and (len(signals) > 1 or self.unit or self.invert):
            raise ValueError("takes no unit, sign, solar or export with a board, whose own settings say all that")
        if self.charge and not self.battery:
            raise ValueError("has a battery's charge and not its discharge; add that as the battery")
        for role, signal in signals.items():
            if (self.entity or self.board) and signal.key:
                raise ValueError("takes a key only with a topic or stdin")
            if not self.topic and (signal.availability or signal.topic):
                raise ValueError("takes other topics only if it is a topic itself")
            if role in (Role.EXPORT, Role.CHARGE) and (signal.invert or signal.direction):
                raise ValueError(f"takes its {role} with either sign, so leave out invert and direction there")
            if signal.direction and (
                role is Role.SOLAR or len(signal.direction) not in (bool(signal.key), len(signal.key))
            ):
                raise ValueError("takes a direction only for the keys of the grid or a battery: one, or one for each")
        if len({(each.address, each.key) for each in self.series()}) < len(self.series()):
            raise ValueError("reads the same value twice; give each series its own topic, key or entity")
        return self


class BoardAddress(_Section):
    port: str
    broker: Mqtt | None = None  # if it is reached through one
    name: str | None = None  # in its meter.toml, by which its key is found

    def route(self) -> Route:
        if self.broker:
            return ThroughBroker(self.broker.model_dump(), self.name)
        return Cable(None if self.port == "auto" else self.port)

    def __str__(self) -> str:
        return f"{self.name} at {self.broker.host}:{self.broker.port}" if self.broker else self.port


class Web(_Section):
    host: _Host = "127.0.0.1"
    port: _Port = 8427
    ingress: _Host | None = None  # the address of a proxy that has checked who is asking; no one else is answered


class Prices(_Section):
    """A tariff's own keys, as `report` takes them, and these."""

    model_config = ConfigDict(extra="allow")
    price_entity: _Entity | None = None
    export_price_entity: _Entity | None = None
    tariffs: Annotated[list[str], _ONE_OR_MORE] = []  # files, to compare

    def terms(self, folder: Path) -> dict[str, Any]:
        return terms_from(self.model_extra or {}, folder, *Prices.model_fields)

    def takes_unit(self, unit: str) -> bool:
        """Whether an entity that is in this unit gives prices."""
        return bool(_PER_KWH.fullmatch(unit)) or "price_unit" in self.terms(Path())

    def entities(self) -> dict[str, str]:
        """By the term that each stands for."""
        given = {"prices": self.price_entity, "export_price": self.export_price_entity}
        return {term: entity for term, entity in given.items() if entity}

    @model_validator(mode="after")
    def _check(self) -> Self:
        try:
            terms = self.terms(Path())
        except MicronilmError as error:
            raise ValueError(f"cannot be read: {error}") from None
        for term in terms.keys() & self.entities():
            raise ValueError(f"has both {term} and an entity for the same; leave one out")
        return self


class Config(_Section):
    name: Annotated[str, _matching(r"[a-z0-9_]{1,24}", "1 to 24 lower-case letters, digits or underscores")] = "home"
    timezone: str | None = None
    region: Literal["europe", "north_america"] | None = None
    source: Source | None = None
    mqtt: Mqtt | None = None
    home_assistant: HomeAssistant | None = None
    plugs: dict[str, _Entity] = Field(default={}, max_length=MOST_PLUGS)
    web: Web = Web()
    report: Prices = Prices()
    _names: Mapping[str, str] = PrivateAttr({})
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """That of the file, where other files that it names are looked for."""
        return self._folder.absolute()

    def called(self, *settings: str) -> str:
        """These settings, as whoever installed the service knows them."""
        names = dict.fromkeys(_called(setting, self._names) for setting in settings)
        return " and ".join(f"[{name}]" if name in _SOURCE_SECTIONS else name for name in names)

    @property
    def board_is_remote(self) -> bool:
        return bool(self.source and self.source.board == _REMOTE)

    def board(self) -> BoardAddress | None:
        if self.board_is_remote:
            name = self.name if "name" in self.model_fields_set else None
            return BoardAddress(port=_REMOTE, broker=self.mqtt, name=name)
        return BoardAddress(port=self.source.board) if self.source and self.source.board else None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.source and self.source.topic and not self.mqtt:
            raise ValueError("source.topic needs a broker; add [mqtt] with its host")
        if self.board_is_remote and (not self.mqtt or self.mqtt.uses_tls):
            raise ValueError("a remote board needs its broker; add [mqtt] as in its meter.toml, with no TLS")
        if (self.plugs or self.report.entities() or (self.source and self.source.entity)) and not self.home_assistant:
            raise ValueError("entities need [home_assistant], with its url and a token; add it")
        for name in self.plugs:
            if fault := name_fault(name) if name else "a plug needs a name":
                raise ValueError(f"in [plugs], {fault}")
        return self


def load_config(path: Path, given: Mapping[str, Any] | None = None, names: Mapping[str, str] | None = None) -> Config:
    document = _overruled(read_document(path), given or {})
    try:
        return config_of(document, names, path.parent)
    except MicronilmError as error:
        raise MicronilmError(f"{path}: {error}") from None


def _overruled(document: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each section that is given takes the place of the document's, but a port alone leaves the page its host."""
    web = document.get("web", {})
    return {**document, **given, "web": web | given.get("web", {}) if isinstance(web, dict) else web}


def read_document(path: Path) -> dict[str, Any]:
    with path.open("rb") as stream:
        content = stream.read(_LARGEST_BYTES + 1)
    if len(content) > _LARGEST_BYTES:
        raise MicronilmError(f"{path}: over {_LARGEST_BYTES >> 10} KiB is too large for settings; check the path")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise MicronilmError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise MicronilmError(f"{path}: not valid TOML: {error}") from None


def config_of(document: Mapping[str, object], names: Mapping[str, str] | None = None, folder: Path = Path()) -> Config:
    """`names` are for an add-on: what it calls a setting, or all of a section."""
    try:
        config = Config.model_validate({key: value for key, value in document.items() if key not in _FOR_A_BOARD})
    except ValidationError as error:
        raise MicronilmError(_first_fault(error, names or {})) from None
    config._names, config._folder = names or {}, folder
    zone_called(config.timezone)
    if config.board() and not config.board_is_remote and "wifi" in document:
        return config.model_copy(update={"mqtt": None})  # it is the board's, and two of one name would undo each other
    return config


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise MicronilmError(
            f"cannot read a certificate from {ca_file}; give ca_file a PEM file's full path"
        ) from error


def _called(setting: str, names: Mapping[str, str]) -> str:
    sections = (setting.rsplit(".", levels)[0] for levels in range(setting.count(".") + 1))
    return next((names[section] for section in sections if section in names), setting)


def _first_fault(error: ValidationError, names: Mapping[str, str]) -> str:
    fault = error.errors(include_input=False)[0]
    where = _called(".".join(part for part in fault["loc"] if isinstance(part, str)), names)
    if fault["type"] == "value_error":
        return f"{where} {fault['ctx']['error']}".strip()
    worded = {
        "extra_forbidden": "is not a setting; check its spelling, and the section that it is in",
        "missing": "is missing; add it",
        "model_type": f"must be a section: write [{where}] on a line of its own",
    }
    return f"{where} {worded.get(fault['type'], fault['msg'].removeprefix('Input '))}"
