"""What the pages share: their files, the login, and how a refusal is told.

Every link is relative, as Home Assistant's ingress serves them under a prefix.
"""

import logging
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from importlib.resources.abc import Traversable

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, ValidationError

from micronilm.errors import MicronilmError
from micronilm.service.config import Web
from micronilm.service.state import State
from micronilm.service.web.guard import Guard, add_headers
from micronilm.service.web.login import address_of, greeting

_log = logging.getLogger(__name__)

_LARGEST_REQUEST_BYTES = 16 << 10
_OURS, _REPORTS = files(__package__), files("micronilm") / "reporting" / "page"
_SHARED_SCRIPTS = _REPORTS / "format.js", _OURS / "asking.js"
_FILES: dict[str, tuple[str, *tuple[Traversable, ...]]] = {
    "/": ("text/html", _OURS / "page.html"),
    "/page.js": ("text/javascript", *_SHARED_SCRIPTS, _OURS / "today.js", _OURS / "saying.js", _OURS / "page.js"),
    "/page.css": ("text/css", _REPORTS / "page.css", _OURS / "page.css"),
    "/login": ("text/html", _OURS / "login.html"),
    "/login.js": ("text/javascript", _OURS / "login.js"),
    "/setup": ("text/html", _OURS / "setup.html"),
    "/setup.js": ("text/javascript", *_SHARED_SCRIPTS, _OURS / "setup.js"),
}


class Word(BaseModel):
    """What a page posts."""

    model_config = ConfigDict(extra="forbid", strict=True)


class _Login(Word):
    token: str


def file_routes(*paths: str) -> list[web.RouteDef]:
    return [web.get(path, _file) for path in paths]


def routes_with_no_meter() -> list[web.RouteDef]:
    """In place of the live page's."""

    async def to_the_set_up(_request: web.Request) -> web.Response:
        raise web.HTTPSeeOther("setup")

    async def not_yet(_request: web.Request) -> web.Response:
        raise web.HTTPConflict(text="No meter is set up; open the page.")

    return [web.get("/", to_the_set_up), web.get("/now", not_yet)]


def application(routes: Iterable[web.RouteDef], guard: Guard) -> web.Application:
    async def login(request: web.Request) -> web.Response:
        return guard.admit(_Login.model_validate_json(await request.read()).token)

    app = web.Application(middlewares=[guard.middleware(), _explained], client_max_size=_LARGEST_REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes([*file_routes("/page.css", "/login", "/login.js"), web.post("/login", login), *routes])
    return app


@asynccontextmanager
async def listening(routes: Iterable[web.RouteDef], settings: Web, state: State) -> AsyncIterator[str]:
    """Gives a sentence that says where the page is."""
    guard = Guard(state.token(), settings.ingress)
    logging.getLogger("aiohttp.server").setLevel(logging.CRITICAL)  # it quotes a malformed request, token and all
    runner = web.AppRunner(application(routes, guard), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        site = web.TCPSite(runner, settings.host, settings.port)
        try:
            await site.start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
            raise MicronilmError(f"cannot listen at {site.name} ({cause}); give another --port or --host") from None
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
