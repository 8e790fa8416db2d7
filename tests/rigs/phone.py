"""Real Chromium, with a phone's screen and touch."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from support import need
from tools.screenshot import chromium

PATIENCE_MS = 600_000
WIDTH = 360

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def phone(url, failures="status of 40"):
    """Fails if the page asks anything of another address, or has a fault in a script."""
    with chromium(need("chromium")) as browser:
        tab = browser.new_page(viewport={"width": WIDTH, "height": 740}, has_touch=True, is_mobile=True)
        tab.set_default_timeout(PATIENCE_MS)
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", lambda error: complaints.append(error))
        tab.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        tab.goto(url)
        yield tab
        assert all(re.search(failures, str(complaint)) for complaint in complaints), complaints
        assert all(request.startswith(url.partition("login")[0]) for request in requests)
