"""Retakes the README's pictures: `python -m tools.screenshot [report] [live]`. Needs Chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from micronilm.households.dice import Dice
from micronilm.households.homes import simulate_home
from micronilm.households.panels import sunshine
from micronilm.households.place import Place
from micronilm.table.units import HOUR_S
from tools.service.process import STDIN, Served

_DOCS = Path(__file__).resolve().parents[1] / "docs"
_DAYS, _PERIOD_S, _PANELS_W, _IN_JUNE = 14, 10, 2500, Place(52, 160, 10, 6, 4)
_SETTINGS = f"""{STDIN}key = "0"
[source.solar]
key = "1"
[report]
price = 0.30
export_price = 0.08
currency = "€"
"""
_REPLAYED_S, _REFRESH_MS = 840, 5000
_WIDTH = 980
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium(program: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[*_QUIET, "--disable-gpu", "--no-first-run"])


def open_report(tab: Page, page: Path) -> None:
    """Returns once every chart is drawn."""
    tab.goto(page.resolve().as_uri())
    tab.wait_for_selector("body.drawn")


def _report(tab: Page, folder: Path) -> None:
    """The top of the demo's page."""
    subprocess.run([sys.executable, "-m", "micronilm", "demo", "-o", folder / "demo.html"], check=True)
    open_report(tab, folder / "demo.html")
    _take(tab, "report.png", "#timeline")


def _live(tab: Page, folder: Path) -> None:
    """The page of `serve` for that home with panels on its roof, on the last afternoon with a wash under way."""
    home = simulate_home(_DAYS, _PERIOD_S)
    solar_w = (_PANELS_W * sunshine(Dice(1), _IN_JUNE, len(home), _PERIOD_S)).round()
    table = home[["time"]].assign(grid=home["mains"] - solar_w, solar=solar_w)
    is_washing = (home["dishwasher"].rolling(12).min() > 1000) & (home["time"] // HOUR_S % 24).between(11, 17)
    last = home.index[is_washing][-1]
    first = last - _REPLAYED_S // _PERIOD_S
    table[:first].to_csv(folder / "past.csv", index=False)
    with Served(folder, _SETTINGS, "--history", folder / "past.csv") as served:
        served.write(f"{time_s},[{grid},{solar}]" for time_s, grid, solar in table[first:last].to_numpy().tolist())
        served.until(lambda now: now["clock_s"] >= table["time"][last - 1] - 1 and now["today"]["cost"])
        tab.goto(served.link)
        tab.frame_locator("#report").locator("body.drawn").wait_for()
        tab.wait_for_timeout(_REFRESH_MS)  # which brings the report's colours
        label = {"textContent": "This is a simulated home.", "className": "note"}
        tab.evaluate(
            "label => document.querySelector('header').after(Object.assign(document.createElement('p'), label))", label
        )
        _take(tab, "live.png", ".columns")


def _take(tab: Page, name: str, last: str) -> None:
    bottom = tab.locator(last).evaluate("element => element.getBoundingClientRect().bottom")
    tab.screenshot(path=_DOCS / name, full_page=True, clip={"x": 0, "y": 0, "width": _WIDTH, "height": bottom + 15})


def main() -> None:
    program = shutil.which("chromium") or sys.exit("install Chromium, so that `chromium` is on PATH")
    for name, show in {"report": _report, "live": _live}.items():
        if name in (sys.argv[1:] or [name]):
            with tempfile.TemporaryDirectory() as folder, chromium(program) as browser:
                show(browser.new_page(viewport={"width": _WIDTH, "height": 800}), Path(folder))


if __name__ == "__main__":
    main()
