"""The page's files and its JSON. Every link in it is relative, as Home Assistant's ingress serves it under a prefix."""

import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Annotated

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from micronilm.discovery.recogniser.kinds import KINDS, kind_called
from micronilm.errors import MicronilmError
from micronilm.service.config import Config, Web
from micronilm.service.feed import Feed
from micronilm.service.learning import Learning
from micronilm.service.parts import parts_of, put_away
from micronilm.service.sending import Sending
from micronilm.service.state import REPORT, State
from micronilm.service.web.guard import Guard, add_headers
from micronilm.service.web.login import address_of, greeting
from micronilm.table.units import LATEST_S

_log = logging.getLogger(__name__)

_LARGEST_REQUEST_BYTES = 4096
_OURS, _REPORTS = files(__package__), files("micronilm") / "reporting" / "page"
_FILES: dict[str, tuple[str, *tuple[Traversable, ...]]] = {
    "/": ("text/html", _OURS / "page.html"),
    "/page.js": ("text/javascript", _REPORTS / "format.js", _OURS / "page.js"),
    "/page.css": ("text/css", _REPORTS / "page.css", _OURS / "page.css"),
    "/login": ("text/html", _OURS / "login.html"),
    "/login.js": ("text/javascript", _OURS / "login.js"),
}
_Time = Annotated[int, Field(ge=0, lt=LATEST_S)]


class _Word(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class _Name(_Word):
    appliance: str
    name: str


class _Reject(_Word):
    appliance: str


class _Undo(_Word):
    id: int


class _Declare(_Word):
    kind: str
    has: bool | None


class _Mark(_Word):
    name: str
    since_s: _Time
    until_s: _Time


class _Login(_Word):
    token: str


class Page:
    def __init__(self, config: Config, state: State, feed: Feed, learning: Learning, sending: Sending | None) -> None:
        self._state, self._view, self._owner, self._learning = state, feed.station.view, feed.station.owner, learning
        self._config, self._feed, self._sending = config, feed, sending
        self._timezone = getattr(feed.station.zone, "key", None)  # with none, the browser's own

    def application(self, guard: Guard) -> web.Application:
        async def login(request: web.Request) -> web.Response:
            return guard.admit(_Login.model_validate_json(await request.read()).token)

        app = web.Application(middlewares=[guard.middleware(), _explained], client_max_size=_LARGEST_REQUEST_BYTES)
        app.on_response_prepare.append(add_headers)
        app.add_routes([web.get(path, _file) for path in _FILES])
        app.add_routes([web.get("/report", self._report), web.get("/now", self._now)])
        app.add_routes([web.post("/login", login), web.post("/send", self._send)])
        app.add_routes([web.post("/{word:name|reject|undo|declare|mark}", self._say)])
        return app

    async def _report(self, _request: web.Request) -> web.StreamResponse:
        return web.FileResponse(self._state.path / REPORT)

    async def _now(self, _request: web.Request) -> web.Response:
        self._learning.want_report()
        view, home, report = self._view, self._owner.home, self._state.path / REPORT
        said = {kind_called(name): True for name in home.has} | dict.fromkeys(home.lacked_kinds, False)
        present = self._feed.present()
        now = view.summary() | {
            "time": view.unix_s,
            **present._asdict(),
            "mains_wh": view.mains_wh,
            "parts": [asdict(part) for part in parts_of(self._feed.station, is_known=present.parts_age_s is not None)],
            "put_away": put_away(home),
            "status": self._learning.status(),
            "kinds": {kind: said.get(kind) for kind in KINDS},
            "report": str(report.stat().st_mtime_ns) if report.exists() else None,
            "report_revision": self._learning.report_revision,
            "must_learn": self._state.notes.must_learn,
            "can_send": bool(self._sending and self._sending.is_offered()),
            "sent": self._sending.status() if self._sending else "",
            "is_demo": not self._config.source,
            "timezone": self._timezone,
        }
        return web.json_response(now)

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
                self._owner.mark(mark.name, mark.since_s, mark.until_s)
        return web.json_response({})

    async def _send(self, _request: web.Request) -> web.Response:
        if not self._sending:
            raise MicronilmError("that takes a board as the source")
        self._sending.ask()
        return web.json_response({})


@asynccontextmanager
async def listening(page: Page, settings: Web, state: State) -> AsyncIterator[str]:
    """Gives a sentence that says where the page is."""
    guard = Guard(state.token(), settings.ingress)
    logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)  # it quotes a malformed request, token and all
    runner = web.AppRunner(page.application(guard), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.TCPSite(runner, settings.host, settings.port)
        try:
            await site.start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            raise MicronilmError(f"cannot listen at {site.name} ({cause}); change port or host under [web]") from None
        state.notes.page = "" if settings.ingress else address_of(settings)
        with suppress(OSError):  # the next save reports it
            state.save_notes()
        yield greeting(state.path, state.notes.page)
    finally:
        await runner.cleanup()


@web.middleware
async def _explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ValidationError:
        raise web.HTTPBadRequest(text="That request is not one that the page makes.") from None
    except MicronilmError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except OSError as error:
        raise web.HTTPInsufficientStorage(text=f"cannot save that ({error.strerror}); make room on the disk") from None
    except web.HTTPException:
        raise
    except Exception:
        _log.exception("The page failed")
        raise


async def _file(request: web.Request) -> web.Response:
    kind, *paths = _FILES[request.path]
    return web.Response(text="\n".join(path.read_text("utf-8") for path in paths), content_type=kind)
