"""The live page's requests."""

from dataclasses import asdict
from typing import Annotated

from aiohttp import web
from pydantic import Field

from micronilm.errors import MicronilmError
from micronilm.home.kinds import KINDS, kind_called
from micronilm.service.config import Config
from micronilm.service.dashboard.keeper import Keeper
from micronilm.service.feed import Feed
from micronilm.service.journal import Journal
from micronilm.service.learning import Learning
from micronilm.service.parts import Part, alerts_now, parts_of, put_away, runs_today
from micronilm.service.sending import Sending
from micronilm.service.state import JOURNAL, REPORT, State
from micronilm.service.today import midnight_s, runs_of, today_of
from micronilm.service.web.site import Word, file_routes
from micronilm.table.units import LATEST_S

_CLOCKS_DIFFER_S = 60
_PATIENCE_S = 0.5  # with a job or an export that has the journal

_Time = Annotated[int, Field(ge=0, lt=LATEST_S)]


class _Name(Word):
    appliance: str
    name: str


class _Reject(Word):
    appliance: str


class _Undo(Word):
    id: int


class _Declare(Word):
    kind: str
    has: bool | None


class _Dashboard(Word):
    shown: bool


class _Mark(Word):
    name: str
    since_s: _Time
    until_s: _Time


class Page:
    def __init__(self, config: Config, state: State, feed: Feed, learning: Learning, sending: Sending | None) -> None:
        self._state, self._view, self._owner, self._learning = state, feed.station.view, feed.station.owner, learning
        self._config, self._feed, self._sending = config, feed, sending
        self._timezone = getattr(feed.station.zone, "key", None)  # with none, the browser's own
        self._journal = Journal(state.path / JOURNAL, _PATIENCE_S)
        self.can_set_up = False
        self.keeper: Keeper | None = None

    def routes(self) -> list[web.RouteDef]:
        return [
            *file_routes("/", "/page.js"),
            web.get("/report", self._report),
            web.get("/now", self._now),
            web.post("/send", self._send),
            web.post("/dashboard", self._dashboard),
            web.post("/{word:name|reject|undo|declare|mark}", self._say),
        ]

    async def _report(self, _request: web.Request) -> web.StreamResponse:
        return web.FileResponse(self._state.path / REPORT)

    async def _now(self, _request: web.Request) -> web.Response:
        self._learning.want_report()
        view, home, report = self._view, self._owner.home, self._state.path / REPORT
        said = {kind_called(name): True for name in home.has} | dict.fromkeys(home.lacked_kinds, False)
        present = self._feed.present()
        parts = parts_of(self._feed.station, is_known=present.parts_age_s is not None)
        now = view.summary() | {
            "time": view.unix_s,
            **present._asdict(),
            "mains_wh": view.mains_wh,
            "parts": [asdict(part) for part in parts],
            "put_away": put_away(home),
            **self._today(parts),
            "alerts": alerts_now(self._feed.station),
            "status": self._learning.status(),
            "kinds": {kind: said.get(kind) for kind in KINDS},
            "report": str(report.stat().st_mtime_ns) if report.exists() else None,
            "report_revision": self._learning.report_revision,
            "must_learn": self._state.notes.must_learn,
            "can_send": bool(self._sending and self._sending.is_offered()),
            "sent": self._sending.status() if self._sending else "",
            "dashboard": self.keeper and self.keeper.status(),
            "can_set_up": self.can_set_up,
            "is_demo": not self._config.source,
            "timezone": self._timezone,
        }
        return web.json_response(now)

    def _today(self, parts: list[Part]) -> dict[str, object]:
        station, reported, home = self._feed.station, self._learning.reported, self._owner.home
        since_s = midnight_s(now_s := self._feed.clock.unix_s(), station.zone)
        metered = [part.id for part in parts if part.id and part.wh is not None]
        return {
            "clock_s": now_s,
            "today": today_of(reported, self._journal, since_s, home, metered),
            "runs": runs_of(runs_today(station), reported, since_s, home, metered),
        }

    async def _say(self, request: web.Request) -> web.Response:
        body = await request.read()
        match request.match_info["word"]:
            case "name":
                named = _Name.model_validate_json(body)
                self._owner.name(named.appliance, named.name)
            case "reject":
                self._owner.reject(_Reject.model_validate_json(body).appliance)
            case "undo":
                self._owner.undo(_Undo.model_validate_json(body).id)
            case "declare":
                declared = _Declare.model_validate_json(body)
                self._owner.declare(declared.kind, declared.has)
            case _:
                mark = _Mark.model_validate_json(body)
                if mark.until_s > self._feed.clock.unix_s() + _CLOCKS_DIFFER_S:
                    raise MicronilmError("that time has not come yet; say what ran once it has finished")
                self._owner.mark(mark.name, mark.since_s, mark.until_s)
        return web.json_response({})

    async def _send(self, _request: web.Request) -> web.Response:
        if not self._sending:
            raise MicronilmError("that takes a board as the source")
        self._sending.ask()
        return web.json_response({})

    async def _dashboard(self, request: web.Request) -> web.Response:
        if not self.keeper:
            raise MicronilmError("that takes a connection to Home Assistant")
        self.keeper.ask_for(shown=_Dashboard.model_validate_json(await request.read()).shown)
        return web.json_response({})
