"""Who the page answers. All of it is on loopback."""

import asyncio
import os
import pty
import shlex
import subprocess

import aiohttp
import pytest
from aiohttp.test_utils import TestClient, TestServer

from micronilm.service.web.guard import Guard
from micronilm.service.web.server import Page
from micronilm.service.web.site import application
from rigs.service import parts
from tools.service.process import Served

WORD = {"kind": "kettle", "has": True}
LOGIN = "/login", {"json": {"token": "token"}}


@pytest.fixture
def service(tmp_path):
    with parts(tmp_path) as service:
        yield service


def answers(service, guard, *requests):
    """Each request is a path, or a path and aiohttp's options. One with a body is posted."""

    async def ask():
        page = Page(service.config, service.state, service.feed, service.learning, None)
        async with TestClient(
            TestServer(application(page.routes(), guard)), cookie_jar=aiohttp.CookieJar(unsafe=True)
        ) as client:
            found = []
            for path, options in ((each, {}) if isinstance(each, str) else each for each in requests):
                method = "POST" if options.keys() & {"json", "data"} else "GET"
                found.append(await client.request(method, path, allow_redirects=False, **options))
                await found[-1].read()
            return found

    return asyncio.run(ask())


def statuses(*arguments):
    return [answer.status for answer in answers(*arguments)]


def test_the_token_is_asked_for_on_loopback_too_and_is_in_no_log(tmp_path, cli):
    with Served(tmp_path) as served:
        served.until(lambda _: "The page is at" in served.log)
        assert [served.ask(path, Authorization="")[0] for path in ("/", "/now", "/report")] == [303, 401, 401]
        token = (served.state / "token").read_text().strip()
        command = shlex.split(served.log.rpartition(": ")[2])
        link = subprocess.run(command, capture_output=True, text=True, cwd="/", check=True).stdout
    assert link == f"{served.url}login#{token}\n" and token not in served.log and len(token) >= 20
    assert "kept nothing" in cli("login", "--state", tmp_path, fails=True).stderr


def test_a_terminal_is_shown_the_link(tmp_path):
    served, (screen, terminal) = Served(tmp_path), pty.openpty()
    subprocess.run(served.command, stdin=subprocess.DEVNULL, stderr=terminal, check=True)
    assert served.link in os.read(screen, 4096).decode()
    os.close(screen), os.close(terminal)


def test_another_site_cannot_post_frame_or_read(service):
    as_a_form = "/declare", {"data": '{"kind": "kettle", "has": true}', "headers": {"Content-Type": "text/plain"}}
    from_afar = "/declare", {"json": WORD, "headers": {"Sec-Fetch-Site": "cross-site"}}
    from_nowhere = "/", {"headers": {"Origin": "null"}}
    _, *refused, page = answers(service, Guard("token"), LOGIN, as_a_form, from_afar, from_nowhere)
    assert [answer.status for answer in refused] == [403, 403] and not service.owner.home.has
    assert "frame-ancestors 'self'" in page.headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in page.headers


def test_the_token_is_taken_as_a_header_or_traded_for_a_cookie(service):
    guard = Guard(token := service.state.token())
    without = "/", "/now", "/report", ("/declare", {"json": WORD}), ("/login", {"json": {"token": "é" + token}})
    assert statuses(service, guard, *without) == [303, 401, 401, 401, 403]
    assert statuses(service, guard, ("/now", {"headers": {"Authorization": f"Bearer {token}"}})) == [200]
    login, now = answers(service, guard, ("/login", {"json": {"token": token}}), "/now")
    assert now.status == 200 and "HttpOnly" in login.headers["Set-Cookie"] and token not in login.headers["Set-Cookie"]


def test_behind_ingress_only_the_proxy_is_answered(service):
    request = "/now", {"headers": {"Host": "ha.example", "X-Forwarded-For": "127.0.0.2"}}
    assert statuses(service, Guard("token", ingress="127.0.0.1"), request) == [200]
    assert statuses(service, Guard("token", ingress="127.0.0.2"), request) == [403]


def test_a_bad_request_changes_nothing(service):
    mark = {"name": "oven", "since_s": 1000, "until_s": 2000}
    bodies = [], mark | {"name": "x" * 49}, mark | {"name": "mains"}, mark | {"until_s": 10**30}, {"name": "x" * 20_000}
    requests = [("/mark", {"json": body}) for body in bodies]
    requests += [("/name", {"json": {"appliance": "a", "name": "b"}}), ("/declare", {"json": WORD | {"kind": "cat"}})]
    requests += [("/send", {"json": {}})]
    assert statuses(service, Guard("token"), LOGIN, *requests) == [200, 400, 400, 400, 400, 413, 400, 400, 400]
    assert not (service.state.path / "home.nilm").exists()
