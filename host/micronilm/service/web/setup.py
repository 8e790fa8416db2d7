"""The set-up page's requests. A secret that it is given stays here, and goes only to the address that it came with."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from micronilm.errors import MicronilmError
from micronilm.reporting.currency import Currency
from micronilm.service.config import HomeAssistant, config_of
from micronilm.service.links import Unwelcome
from micronilm.service.readings.series import Role
from micronilm.service.setup.overhearing import Overhearing
from micronilm.service.setup.proposal import Proposal, proposal_from
from micronilm.service.setup.settings_file import SettingsFile
from micronilm.service.sources.websocket import connected
from micronilm.service.state import State
from micronilm.service.web.site import Word, file_routes

_FIELDS = {
    "home_assistant.url": "the address",
    "home_assistant.token": "the token",
    "mqtt.host": "the broker's address",
    "mqtt.port": "the port",
    "mqtt.user": "the user",
    "mqtt.password": "the password",
    "mqtt": "the login",
    "source": "the meter",
}


class _Access(Word):
    url: str
    token: str


class _Broker(Word):
    host: str
    port: int
    user: str
    password: str
    topics: Annotated[str, Field(pattern=r"^(([^+#/\x00]*|\+)/)*([^+#/\x00]*|\+|#)$", max_length=256)]


class _Watched(Word):
    entities: list[str]


class _Topic(Word):
    topic: str
    key: str
    unit: str


class _Choice(Word):
    roles: dict[Role, list[str]] = {}
    inverted: list[Role] = []
    topic: _Topic | None = None
    plugs: list[str] = []
    price: str = ""
    forgets_readings: bool = False


class Setup:
    def __init__(self, file: SettingsFile, state: State, problem: str = "") -> None:
        """`problem` is why the service could not start with the settings that there are."""
        self.is_done = asyncio.Event()
        self.is_starting = False  # the service may yet refuse its settings
        self.forgets_readings = False
        self._file, self._state, self._problem = file, state, problem
        self._logins: dict[str, dict[str, Any]] = {}  # sections that have worked, and are not written yet
        self._proposal: Proposal | None = None
        self._overhearing: Overhearing | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            *file_routes("/setup", "/setup.js"),
            web.get("/setup/status", self._status),
            web.post("/setup/home-assistant", self._connect),
            web.post("/setup/proposal", self._propose),
            web.post("/setup/broker", self._listen),
            web.post("/setup/values", self._values),
            web.post("/setup/approve", self._approve),
        ]

    async def close(self) -> None:
        if overhearing := self._overhearing:
            self._overhearing = None
            await overhearing.stop()

    def _section(self, name: str) -> dict[str, Any]:
        return dict(self._file.given.get(name) or self._logins.get(name) or self._file.document().get(name, {}))

    async def _status(self, _request: web.Request) -> web.Response:
        access, broker, given = self._section("home_assistant"), self._section("mqtt"), self._file.given
        status = {
            "is_starting": self.is_starting or self.is_done.is_set(),
            "problem": self._problem,
            "url": access.get("url", ""),
            "has_token": "token" in access,
            "broker": {key: broker[key] for key in ("host", "port", "user") if key in broker},
            "given": [name for name in ("home_assistant", "mqtt", "report") if name in given],
            "had_a_meter": "source" in self._file.document(),
            "price": str(self._section("report").get("price", "")),
            "file": str(self._file.path.absolute()),
        }
        return web.json_response(status)

    async def _connect(self, request: web.Request) -> web.Response:
        asked = _Access.model_validate_json(await request.read())
        url = asked.url.strip()
        access = {"url": url if "://" in url else f"http://{url}", "token": asked.token.strip()}
        if (earlier := self._section("home_assistant")).get("url") == access["url"]:
            access = earlier | access
        if "home_assistant" in self._file.given:
            raise MicronilmError("the add-on has its own access to Home Assistant")
        answer = await self._proposed(access)
        self._logins["home_assistant"] = access
        return answer

    async def _propose(self, _request: web.Request) -> web.Response:
        return await self._proposed(self._section("home_assistant"))

    async def _proposed(self, access: dict[str, Any]) -> web.Response:
        config = config_of({"home_assistant": access}, {**_FIELDS, **self._file.names})
        assert config.home_assistant
        earlier = self._file.config()
        async with connected(config.home_assistant, config.called) as connection:
            self._proposal = proposal = await proposal_from(connection, earlier.name)
        known = {sensor.id for sensor in proposal.sensors}
        if earlier.source and earlier.source.entity:  # the owner's choice stands, as far as its sensors do
            signals = earlier.source.signals()
            if all({*signal.entity} <= known for signal in signals.values()):
                proposal.roles = {role: signal.entity for role, signal in signals.items()}
                proposal.inverted = [role for role, signal in signals.items() if signal.invert]
        proposal.plugs |= {entity: name for name, entity in earlier.plugs.items() if entity in known}
        proposal.tariff = self._section("report") or proposal.tariff
        return web.json_response(asdict(proposal))

    async def _listen(self, request: web.Request) -> web.Response:
        asked, earlier = _Broker.model_validate_json(await request.read()), self._section("mqtt")
        broker = {"host": asked.host.strip(), "port": asked.port, "user": asked.user, "password": asked.password}
        is_the_same = (earlier.get("host"), earlier.get("port", 1883)) == (broker["host"], broker["port"])
        if "mqtt" in self._file.given:
            broker = earlier
        elif is_the_same and asked.user == earlier.get("user", ""):
            broker = earlier | {key: value for key, value in broker.items() if value}
        config = config_of({"mqtt": broker}, {**_FIELDS, **self._file.names})
        assert config.mqtt
        overhearing = Overhearing(config.mqtt)
        await overhearing.start(asked.topics or "#", config.called)
        await self.close()
        self._overhearing = overhearing
        if "mqtt" not in self._file.given:
            self._logins["mqtt"] = {key: value for key, value in broker.items() if value != ""}
        return web.json_response({})

    async def _values(self, request: web.Request) -> web.Response:
        entities, states = _Watched.model_validate_json(await request.read()).entities, {}
        if entities and self._proposal:
            try:
                async with connected(HomeAssistant(**self._section("home_assistant")), _called) as connection:
                    await connection.ask("subscribe_entities", entity_ids=entities)
                    states = {entity: state["s"] for entity, state in (await connection.changes()).items()}
            except Unwelcome:
                self._proposal = None  # asking again could get this address banned
                raise
        heard = self._overhearing.likeliest() if self._overhearing else []
        return web.json_response({"states": states, "heard": [each._asdict() for each in heard]})

    async def _approve(self, request: web.Request) -> web.Response:
        choice = _Choice.model_validate_json(await request.read())
        chosen = {"source": _source_of(choice), "report": self._tariff(choice.price.strip())}
        document = self._file.document() | self._logins | chosen
        if proposal := self._proposal:
            plugs = {name: entity for entity, name in proposal.plugs.items() if entity in choice.plugs}
            document = {"timezone": proposal.timezone} | document | {"plugs": plugs}
        config_of({**document, **self._file.given}, {**_FIELDS, **self._file.names})
        self._file.write(document, self._state)
        self.forgets_readings = choice.forgets_readings
        self.is_done.set()
        return web.json_response({})

    def _tariff(self, price: str) -> dict[str, Any]:
        if "report" in self._file.given:
            return {}
        proposal = self._proposal
        tariff = {"currency": proposal.currency} | proposal.tariff if proposal else self._section("report")
        if price != str(tariff.get("price", "")):
            tariff.pop("price", None)
            if price:
                amount = Currency(tariff.get("currency", "")).read(price, "the price of one kWh, such as 0.30")
                if amount < 0:
                    raise MicronilmError("a price is not below zero; give that of one kWh, such as 0.30")
                tariff["price"] = price
        return tariff if tariff.keys() & {"price", "prices", "price_entity", "tariffs"} else {}


def _called(setting: str) -> str:
    return _FIELDS.get(setting, setting)


def _source_of(choice: _Choice) -> dict[str, Any]:
    sections: dict[Role, dict[str, Any]] = {role: {"entity": ids} for role, ids in choice.roles.items() if ids}
    if choice.topic:
        sections = {Role.GRID: {key: value for key, value in choice.topic.model_dump().items() if value}}
    if Role.GRID not in sections:
        raise MicronilmError("choose the sensor that measures the whole home")
    for role in sections.keys() & choice.inverted:
        sections[role]["invert"] = True
    return sections.pop(Role.GRID) | {role.value: section for role, section in sections.items()}
