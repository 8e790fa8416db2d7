"""Real browsers. Both stand in another time zone than the home, and a complaint from the page fails the test."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from support import need
from tools.screenshot import chromium, open_report

ELSEWHERE = "Pacific/Auckland"
PATIENCE_S = 120
# A new profile would ask Mozilla for settings and updates.
NO_NETWORK = {"network.dns.disabled": True, "network.proxy.type": 0, "services.settings.server": "data:,"}

expect.set_options(timeout=1000 * PATIENCE_S)


@pytest.fixture(scope="module")
def opened():
    """Opens a page in Chromium, and fails too if it asks for anything but itself."""

    @contextmanager
    def open_page(page, is_drawn=True, **device):
        with browser.new_context(offline=True, timezone_id=ELSEWHERE, **device) as context:
            context.set_default_timeout(1000 * PATIENCE_S)
            requests, complaints = set(), []
            context.on("request", lambda request: requests.add(request.url.partition("#")[0]))
            tab = context.new_page()
            for event in ("console", "pageerror", "dialog"):  # a request that the page's policy blocks is logged too
                tab.on(event, complaints.append)
            if is_drawn:
                open_report(tab, page)
            else:
                tab.goto(page.as_uri())
            yield tab
            assert (requests, complaints) == ({page.as_uri()}, [])

    with chromium(need("chromium")) as browser:
        yield open_page


class Firefox:
    """Over WebDriver BiDi, since Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self._socket, self.complaints = socket, []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def open(self, page, width):
        self._call("browsingContext.navigate", context=self._tab, url="about:blank", wait="complete")
        self._call("browsingContext.setViewport", context=self._tab, viewport={"width": width, "height": 800})
        self._call("browsingContext.navigate", context=self._tab, url=page.as_uri(), wait="complete")
        deadline = time.monotonic() + PATIENCE_S
        while not self.evaluate("document.body.classList.contains('drawn')"):
            assert time.monotonic() < deadline and not self.complaints
            time.sleep(0.1)

    def evaluate(self, expression):
        wrapped = f"JSON.stringify(({expression}) ?? null)"
        answer = self._call("script.evaluate", expression=wrapped, target={"context": self._tab}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def drag(self, y, from_x, to_x):
        start, end = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x in (from_x, to_x))
        steps = [start, {"type": "pointerDown", "button": 0}, end, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._call("input.performActions", context=self._tab, actions=[mouse])

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE_S)))["type"] == "event":
            self.complaints.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    preferences = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in NO_NETWORK.items())
    (profile / "user.js").write_text("".join(preferences))
    command = [need("firefox-esr"), "--headless", "--offline", "--profile", profile, "--remote-debugging-port", "0"]
    environment = {**os.environ, "TZ": ELSEWHERE, "HOME": str(profile), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line.split()[-1] for line in process.stderr if "BiDi listening on" in line)
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE_S, max_size=None) as socket:
                yield (browser := Firefox(socket))
            assert not browser.complaints
        finally:
            process.terminate()
