"""The page in real browsers, against figures that are worked out here from the table."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pytest import approx

from micronilm import report, summarize
from micronilm.discovery.labels import blank_learner
from micronilm.home.appliances import Appliance, Home, result_key
from micronilm.home.file import write_home
from micronilm.importing.loading import as_table
from micronilm.reporting.render import Host, render
from micronilm.table.flows import with_estimated_solar, with_flows
from micronilm.table.frames import checked
from micronilm.table.storage import writing_table

ODD = ["</script><script>alert(1)</script>", "=1+1 \"a\" 'b' \\", "<b>冷蔵庫</b> {{ 7 * 7 }}", "__proto__", "مكيف"]
ZONE = "Europe/Berlin"
SATURDAY = int(pd.Timestamp("2026-10-24", tz=ZONE).timestamp())
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
LONG_NAME = "The dehumidifier in the cellar"


def text_of(locator):
    return " ".join(locator.inner_text().split())


def place_on(chart, share):
    """The point of the window that lies this far across a chart's plot."""
    chart.scroll_into_view_if_needed()
    box = chart.locator(".u-over").bounding_box()
    return box["x"] + share * box["width"], box["y"] + box["height"] / 2


@pytest.fixture(scope="module")
def weekend(tmp_path_factory, cli):
    """1 kW from Saturday to Monday across the autumn clock change, with no readings on Saturday afternoon."""
    folder = tmp_path_factory.mktemp("weekend")
    minutes = np.setdiff1d(np.arange(73 * 60), np.arange(12 * 60, 18 * 60))
    watts = {name: np.where(minutes % 60 < 30, 200 - 20 * rank, 0) for rank, name in enumerate(ODD)}
    result = pd.DataFrame({"time": SATURDAY + 60 * minutes, "mains": 1000, **watts, "always_on": 100})
    monday = result.assign(**{ODD[0]: 2 * watts[ODD[0]]})[-24 * 60 :]
    for name, frame in (("out.csv", result), ("truth.csv", monday)):
        with writing_table(folder / name) as append:
            append(frame)
    flags = ["--price", 0.5, "--currency", "€", "--standing-charge", 1.2, "--rate", "sun=0.1", "--title", "<i>Ours</i>"]
    cli("report", "out.csv", "-o", "page.html", "--truth", "truth.csv", "--timezone", ZONE, *flags, cwd=folder)
    return folder / "page.html"


@pytest.fixture(scope="module")
def spring_table():
    """January to April as `discover` gives it, without 10 to 24 March. Someone takes up baking in April."""
    clock = pd.date_range("2026-01-01", "2026-05-01", freq="5min", tz=ZONE, inclusive="left")
    clock = clock[(clock.month != 3) | (clock.day < 10) | (clock.day > 24)]
    evening = clock.hour == 19
    parts = {f"unknown_{10 + rank}": (clock.hour == 1 + 2 * rank) * (400 - 10 * rank) for rank in range(8)}
    parts |= {
        "fridge": (clock.minute < 30) * 150,
        "dishwasher": evening * 1200,
        "oven": (evening & (clock.month == 4)) * 2000,
        "unknown_3": (evening & (clock.minute < 20)) * 300,
        "unknown_4": ((clock.hour == 21) & (clock.minute == 0) & (clock.day % 10 == 0)) * 2600,
        "always_on": np.full(len(clock), 200),
        "other": np.random.default_rng(0).integers(0, 60, len(clock)),
    }
    table = pd.DataFrame(parts, clock)
    return table.assign(mains=table.sum(axis=1))


@pytest.fixture(scope="module")
def spring(spring_table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spring")
    columns = [
        Appliance(1, "fridge", 95, kind="fridge"),
        Appliance(2, "dishwasher", 60, kind="dishwasher"),
        Appliance(3, candidates=["washing_machine", "dryer"]),
        Appliance(10, name=LONG_NAME),
    ]
    home = Home(
        blank_learner(), [*columns, Appliance(4), Appliance(5, "oven", kind="oven"), *map(Appliance, range(11, 18))]
    )
    home.remember(result_key(as_table(spring_table)), {one.unnamed_label: one.identity for one in home.appliances})
    write_home(folder / "our home.nilm", home)
    tariff = {"price": 0.3, "currency": "£", "rates": ["00:00-07:00=0.1"], "standing_charge": 0.5}
    report(spring_table, folder / "page.html", timezone=ZONE, finds=folder / "our home.nilm", **tariff)
    return folder / "page.html"


FIGURES = """(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const texts = (items) => items.map((item) => item.textContent.trim().replace(/\\s+/g, " "));
  const rows = (selector) => Object.fromEntries(all(selector).filter((row) => row.querySelector("bdi"))
    .map((row) => [row.querySelector("bdi").textContent, texts(all("td:not(.bar), :scope > span", row))]));
  const top = (id) => document.querySelector(`#${id} .chart`).plot.data[1].filter((_, at) => at % 3 === 0);
  const canvas = document.querySelector("#timeline canvas");
  const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
  return {
    tiles: texts(all(".figure")), ranking: rows("#ranking tr"), compared: rows("#compare tr"),
    day: rows("#timeline .legend button"), timeline: top("timeline"), months: top("by-day"), hours: top("by-hour"),
    alwaysOnPainted: pixels.filter((pixel) => pixel === 0xff8e8176).length / pixels.length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    clipped: texts(all("bdi, td, button").filter((one) => one.clientWidth && one.scrollWidth > one.clientWidth + 1)),
  };
})()"""


def number(text):
    """Money, or kWh."""
    digits = float(re.sub(r"[^\d.-]", "", text.replace("−", "-")))
    return digits / 1000 if text.endswith(" Wh") else digits


def check_figures(shown, table):
    labels = {"unknown_10": LONG_NAME, "dishwasher": "Dishwasher?", "other": "Everything else", "mains": "Whole home"}
    labels["oven"] = "Oven?"  # the finds do not have it, so nothing confirms it
    watts = table.rename(columns=lambda name: labels.get(name, name.replace("_", " ").capitalize()))
    kwh, days = watts / 12_000, len(table) / 288
    costs = kwh.mul(np.where(table.index.hour < 7, 0.1, 0.3), axis=0).sum()

    def near(value):
        return approx(value, rel=0.005, abs=0.0051)

    whole_cost = costs["Whole home"] + 0.5 * days
    assert [*map(number, shown["tiles"][:3])] == [near(kwh["Whole home"].sum()), near(whole_cost), 200]
    assert list(shown["ranking"]) == list(costs.drop("Whole home").sort_values(ascending=False).index)
    for name, (_, energy, cost, yearly) in shown["ranking"].items():
        assert (number(energy), number(cost)) == (near(kwh[name].sum()), near(costs[name]))
        if name == "Oven?":  # it is new in April
            assert yearly == "–"
        else:
            assert number(yearly) == approx(costs[name] * 365.25 / days, abs=0.5)

    last_day = kwh.loc["2026-04-30"].sum()
    smaller = number(shown["day"].pop("4 smaller ones")[0])
    assert smaller == near(last_day.drop(list(shown["day"])).sum())
    assert {name: number(text) for name, (text,) in shown["day"].items()} == near(dict(last_day[list(shown["day"])]))
    assert shown["timeline"] == approx(list(table.loc["2026-04-30", "mains"]))
    assert shown["months"][0] == near(kwh.loc[:"2026-01-04", "Whole home"].sum() / 4)
    assert shown["hours"] == approx(list(table["mains"].groupby(table.index.hour).mean()), abs=0.5)

    before, after = (
        288 * kwh.loc[first:last].mean() for first, last in (("2026-03-02", "2026-03-31"), ("2026-04", None))
    )
    assert list(shown["compared"])[:2] == ["Whole home", "Oven?"]
    for name, cells in shown["compared"].items():
        assert [*map(number, cells[:3])] == near([before[name], after[name], after[name] - before[name]])
    assert shown["compared"]["Oven?"][3] == "+£18.00"
    assert shown["alwaysOnPainted"] > 0.02 and (shown["overflow"], shown["clipped"]) == (0, [])


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_chromium_shows_the_tables_figures(opened, spring, spring_table, device):
    with opened(spring, **device) as tab:
        check_figures(tab.evaluate(FIGURES), spring_table)


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 390])
def test_firefox_shows_the_tables_figures_and_zooms(firefox, spring, spring_table, width):
    firefox.open(spring, width)
    check_figures(firefox.evaluate(FIGURES), spring_table)
    firefox.evaluate("document.querySelector('#timeline').scrollIntoView()")
    box = firefox.evaluate("document.querySelector('#timeline .u-over').getBoundingClientRect()")
    firefox.drag(box["y"] + 50, box["x"] + box["width"] * 18.5 / 24, box["x"] + box["width"] * 20.5 / 24)
    caption = firefox.evaluate("document.querySelector('#timeline .caption').textContent")
    assert re.fullmatch(r"Thu 30 Apr 2026, 18:\d\d to 20:\d\d", caption)


def test_a_desktop_zooms_across_a_clock_change_and_keeps_names_as_text(opened, weekend):
    with opened(weekend) as tab:
        expect(tab.locator(".figure")).to_have_text(["67.0 kWh", "€26.80", "100 W", "€3,513"])
        expect(tab.locator(".note")).to_contain_text("no readings for 6 hours")
        expect(tab.locator("h1")).to_have_text("<i>Ours</i>")
        for names in ("#ranking bdi", "#timeline bdi", ".card bdi", "#compare bdi", "#truth option"):
            assert set(ODD) <= set(tab.locator(names).all_text_contents())

        timeline = tab.locator("#timeline")
        caption, whole_home = timeline.locator(".caption"), timeline.locator(".legend span").first
        expect(caption).to_have_text("Mon 26 Oct 2026 · 2-minute means")
        timeline.get_by_label("Earlier").click()
        expect(whole_home).to_have_text("25.0 kWh")
        chart = timeline.locator(".chart")
        assert chart.evaluate("chart => chart.plot.axes[0].values()")[:4] == ["25 Oct", "02:00", "02:00", "04:00"]
        timeline.get_by_label("Earlier").click()
        expect(whole_home).to_have_text("18.0 kWh")
        tab.mouse.move(*place_on(chart, 0.6))
        expect(timeline.locator(".tip")).to_contain_text("No readings")

        tab.mouse.move(*place_on(chart, 0.1))
        expect(timeline.locator(".tip p").first).to_have_text("Whole home1.0 kW")
        tab.mouse.down()
        tab.mouse.move(*place_on(chart, 0.2), steps=3)
        tab.mouse.up()
        expect(caption).to_have_text(re.compile(r"Sat 24 Oct 2026, 02:2\d to 04:4\d$"))

        timeline.get_by_role("button", name=ODD[3]).click()
        bars = tab.locator("#by-day .chart")
        assert bars.evaluate("chart => chart.plot.data[1]")[::3] == approx([1.26, 1.75, 1.68])
        tab.mouse.click(*place_on(bars, 0.5))
        expect(caption).to_contain_text("Sun 25 Oct 2026")


def test_the_truth_and_its_estimate_cover_the_same_time(opened, weekend):
    with opened(weekend) as tab:
        expect(tab.locator("#truth tbody tr").first.locator("td")).to_have_text(["", "2.40 kWh", "4.80 kWh", "25%"])
        tab.locator("#truth").get_by_text("All", exact=True).click()
        expect(tab.locator("#truth .legend span")).to_have_text(["2.40 kWh", "4.80 kWh"])


def test_the_page_says_what_to_do_and_how_sure_it_is(opened, spring):
    with opened(spring) as tab:
        assert text_of(tab.locator("#ranking .lead")) == "1 Jan 2026 to 30 Apr 2026, the largest cost first"
        expect(tab.locator(".stake b")).to_have_text(["£88", "£424", "£41"])
        expect(tab.locator("#findings h3").first).to_have_text("Dishwasher could run in the cheap hours 60% guess")
        expect(tab.locator("#ranking tr", has_text="Fridge").locator(".basis")).to_have_text("95% guess")
        expect(tab.locator("#ranking tr", has_text=LONG_NAME).locator(".basis")).to_have_text("estimated")

        tab.locator("#ranking").get_by_text("Show 3 more").click()
        tab.locator("#ranking tr", has_text="Unknown 3").locator("td").last.click()
        card = tab.locator(".card:focus")
        expect(card).to_be_in_viewport()
        for clue in (
            "It draws 300 W for 20 minutes, once a day, mostly between 19:00 and 20:00.",
            "Perhaps: Washing machine or Dryer.",
            "Thu 30 Apr, 19:00 300 W for 20 minutes Wed 29 Apr, 19:00",
            "micronilm name unknown_3 \"Its name\" --file 'our home.nilm'",
        ):
            assert clue in text_of(card)

        card.locator(".recent").first.click()
        expect(tab.locator("#timeline .caption")).to_have_text("Thu 30 Apr 2026, 18:40 to 19:40")
        expect(tab.locator(".only")).to_have_text(["Only Unknown 3"] * 3)
        tab.reload()
        expect(tab.locator("#timeline .caption")).to_have_text("Thu 30 Apr 2026, 18:40 to 19:40")
        tab.locator("#by-hour").get_by_text("Only Unknown 3").click()
        expect(tab.locator(".only:visible")).to_have_count(0)


def test_back_returns_from_a_run_to_its_card_and_then_to_the_table(opened, spring):
    with opened(spring, **PHONE) as tab:
        row, caption = tab.locator("#ranking tr", has_text="Fridge"), tab.locator("#timeline .caption")
        row.get_by_text("Fridge").tap()
        card = tab.locator(".card", has_text="Fridge").first
        card.get_by_text("See this run").tap()
        expect(tab.locator("#timeline .only")).to_be_in_viewport()
        tab.go_back()
        expect(card).to_be_in_viewport()
        expect(caption).to_have_text("Thu 30 Apr 2026")
        expect(tab.locator(".only:visible")).to_have_count(0)
        tab.go_back()
        expect(row).to_be_in_viewport()


def test_the_two_largest_rows_have_cards_and_a_month_is_one_tap_and_says_its_days(opened, spring, spring_table):
    with opened(spring) as tab:
        for name, words in ("Always on", "A year: 1,753 kWh · £424"), ("Everything else", "What is left of the whole"):
            tab.locator("#ranking").get_by_text(name).click()
            assert words in text_of(tab.locator(".card:focus")) and "A year" in text_of(tab.locator(".card:focus"))
        tab.get_by_text("This month and last").click()
        march, april = (spring_table.loc[month, "mains"].sum() / 12_000 for month in ("2026-03", "2026-04"))
        assert text_of(tab.locator("#compare .totals")) == (
            f"In all: {march:.0f} kWh in 16 days of readings before, and {april:.0f} kWh in 30 days of readings after."
        )
        tab.locator("#timeline").get_by_text("Month", exact=True).click()
        tab.locator("#timeline").get_by_label("Earlier").click()
        expect(tab.locator("#timeline .caption")).to_contain_text("31 Mar 2026 · 16 days of readings")


def test_a_run_keeps_its_watts_where_the_timeline_has_only_means(opened, tmp_path, monkeypatch):
    monkeypatch.setattr("micronilm.reporting.timeline._MOST_CELLS", 40_000)
    minutes = np.arange(30 * 1440)
    kettle_w = np.isin(minutes % 1440, [424, 425]) * 3000
    table = pd.DataFrame({"time": SATURDAY + 60 * minutes, "mains": 100 + minutes % 7 + kettle_w, "kettle": kettle_w})
    report(table, tmp_path / "page.html", timezone=ZONE)
    with opened(tmp_path / "page.html") as tab:
        tab.get_by_text("See this run").click()
        expect(tab.locator("#timeline .caption")).to_contain_text("Sat 24 Oct 2026")
        times_s, watts = (np.array(each) for each in tab.evaluate("timeline.querySelector('.chart').plot.data"))
        assert {*watts} == {0, 3000} and np.ptp(times_s[watts > 0]) == approx(120, abs=0.1)


def test_a_frozen_logger_is_a_gap_with_one_set_of_figures(opened, tmp_path):
    clock = pd.date_range("2026-01-05", periods=4 * 1440, freq="min", tz=ZONE)
    table = pd.DataFrame({"always_on": np.where(clock.day == 6, 200, 100)}, clock)
    table = table.assign(other=np.random.default_rng(0).integers(0, 400, len(clock)))
    table["mains"] = table.sum(axis=1)
    stuck = (clock >= "2026-01-06 06:00") & (clock < "2026-01-07 02:00")
    table.loc[stuck] = 0, 2148, 2148
    report(table, tmp_path / "page.html", timezone=ZONE, price=1)
    live, days = table[~stuck], (~stuck).sum() / 1440
    with opened(tmp_path / "page.html", **PHONE) as tab:
        assert "from 6 Jan 2026 06:00 to 7 Jan 2026 02:00. That time is left out" in text_of(tab.locator(".notes"))
        tab.locator("#timeline").get_by_text("All", exact=True).tap()
        for label, date in zip(tab.locator("#compare input").all(), ["2026-01-05", "2026-01-08"] * 2, strict=True):
            label.fill(date)
        shown = tab.evaluate(FIGURES)
        for name, label, tile in ("mains", "Whole home", 0), ("always_on", "Always on", 2):
            kwh = live[name].sum() / 60_000
            figures_kwh = [
                number(shown["tiles"][tile]) * (days * 0.024 if tile else 1),
                number(shown["ranking"][label][1] if tile else shown["tiles"][1]),
                number(shown["day"][label][0]),
                number(shown["compared"][label][0]) * days,
                number(text_of(tab.locator("#by-day .legend button", has_text=label).locator("span"))) * days,
                number(text_of(tab.locator("#by-hour .legend button", has_text=label).locator("span"))) * days * 0.024,
            ]
            assert figures_kwh == approx([kwh] * 6, rel=0.005)
        assert max(shown["months"]) < 8 and max(filter(None, shown["timeline"])) < 600
        tab.touchscreen.tap(*place_on(tab.locator("#timeline .chart"), 0.42))
        expect(tab.locator("#timeline .tip")).to_contain_text("The logger was frozen")


@pytest.fixture(scope="module")
def sunny_table():
    """Ten days at 500 W, with 3 kW of sun from 10:00 to 14:00, and a dryer in the evening."""
    clock = pd.date_range("2026-06-01", periods=10 * 96, freq="15min", tz=ZONE)
    table = pd.DataFrame(
        {"dryer": (clock.hour == 20) * 2000, "solar": np.isin(clock.hour, range(10, 14)) * 3000}, clock
    )
    return table.assign(mains=500 + table["dryer"])


@pytest.mark.slow
def test_a_sunny_home_sees_its_flows_its_bill_and_other_tariffs_on_a_phone(opened, cli, sunny_table, tmp_path):
    battery_w = 500 * (sunny_table.index.hour > 20) - 1500 * (sunny_table.index.hour == 11)
    sunny_table.assign(battery=battery_w).to_csv(tmp_path / "home.csv", index_label="time")
    hours = sunny_table.index[::4]
    prices = pd.Series(np.where(hours.hour < 6, -2.5, 31.17), hours, name="price (c/kWh)")
    prices.mask((hours.day == 3) & (hours.hour == 8)).to_csv(tmp_path / "spot.csv", index_label="time")
    (tmp_path / "flat.toml").write_text('name = "<b>Flat</b>"\nprice = 0.2\nexport_price = 0.1')
    (tmp_path / "bare.toml").write_text("price = 0.2")
    flags = "--prices spot.csv --currency € --export-price 7.3c --standing-charge 0.45"
    flags += " --tariff bare.toml --tariff flat.toml"
    said = cli("report", "home.csv", "-o", "page.html", "--timezone", ZONE, *flags.split(), cwd=tmp_path).stderr
    total = 10 * (3 * -0.025 + 7.5 * 0.3117 - 8.5 * 0.073 + 0.45) - 0.5 * 0.3117
    assert "spot.csv has no price for 1 hour from 2026-06-03 08:00" in said and f"€{total:.2f}" in said
    with opened(tmp_path / "page.html", **PHONE) as tab:
        assert text_of(tab.locator("#made")) == "Solar 120 kWh 20.0 kWh used at once 15.0 kWh stored 85.0 kWh exported"
        expect(tab.locator("#sun .legend span")).to_have_text(["12.0 kWh", "2.00 kWh", "1.50 kWh", "8.50 kWh"])
        expect(tab.locator("#mix .legend span")).to_have_text(["14.0 kWh", "10.5 kWh", "1.50 kWh", "2.00 kWh"])
        assert max(tab.evaluate("timeline.querySelector('.chart').plot.data.at(-1)")) == 3000
        expect(tab.locator(".notes")).to_contain_text("from 3 Jun 2026 08:00 to 3 Jun 2026 09:00")
        expect(tab.locator("#findings h3").first).to_contain_text("Dryer could run in the cheap hours")
        expect(tab.locator("#tariffs tbody tr").last).to_have_text("<b>Flat</b> €12.40 €10.40")
        expect(tab.locator("#tariffs tbody th").nth(1)).to_have_text("bare with no export price")
        shown = tab.evaluate(FIGURES)
        assert (shown["overflow"], shown["clipped"]) == (0, [])
    with opened(tmp_path / "page.html", is_drawn=False, java_script_enabled=False) as tab:
        for table, cell in ("#bill", "td"), ("#ranking", "td:nth-child(5)"):
            *amounts, whole = map(number, tab.locator(f"{table} tr {cell}").all_inner_texts())
            assert whole == round(total, 2) == round(sum(amounts), 2)
        assert not tab.locator(".chart:visible, input:visible, .run .link:visible").count()


def test_an_estimated_sun_is_marked_and_a_bare_meter_is_billed_and_sent_on(opened, sunny_table, tmp_path):
    net = checked((sunny_table["mains"] - sunny_table["solar"]).rename("grid")[::4])
    mended = with_estimated_solar(net, sunny_table["solar"].to_numpy()[::4])
    result = with_flows(mended[["time", "mains"]].assign(always_on=500, other=mended["mains"] - 500), mended)
    result.to_csv(tmp_path / "out.csv", index=False)
    for name, source in ("net.html", net), ("result.html", tmp_path / "out.csv"):
        report(source, tmp_path / name, timezone=ZONE, price=0.3, export_price=0.1)
    with opened(tmp_path / "net.html") as tab:
        expect(tab.locator(".figure")).to_have_text(["120 kWh", "26.00", "100 kWh", "4,383 kWh"])
        expect(tab.locator(".tile h2").first).to_have_text("Imported in 10 days")
        expect(tab.locator(".notes")).to_contain_text("micronilm discover estimates the rest")
    with opened(tmp_path / "result.html") as tab:
        expect(tab.locator(".figure")).to_have_text(["140 kWh", "26.00", "120 kWh", "120 kWh", "5,114 kWh"])
        for part in "#made", "#sun", "#ranking .total":
            expect(tab.locator(f"{part} .basis")).to_have_text("estimated")
        assert "Always on" not in tab.locator("main").inner_text()


def test_a_change_leads_to_before_and_after(opened, spring_table, tmp_path):
    table = spring_table["2026-04":].copy()
    table.loc["2026-04-22":, "mains"] -= table.loc["2026-04-22":, "fridge"]
    table.loc["2026-04-22":, "fridge"] = 0
    report(table, tmp_path / "page.html", timezone=ZONE)
    with opened(tmp_path / "page.html") as tab:
        assert "Fridge? has hardly been seen since about 22 Apr 2026" in text_of(tab.locator("#changes"))
        tab.get_by_text("Compare before and after").click()
        expect(tab.locator("#compare tbody tr").nth(1)).to_have_text("Fridge?1.80 kWh0 Wh−1.80 kWh")


def test_a_few_minutes_after_a_long_gap_are_not_what_it_opens_on(opened, spring_table, tmp_path):
    table = pd.concat([spring_table["2026-04-01":"2026-04-14"], spring_table["2026-04-25 19:00":"2026-04-25 19:10"]])
    report(table, tmp_path / "page.html", timezone=ZONE)
    with opened(tmp_path / "page.html") as tab:
        expect(tab.locator("#timeline .caption")).to_contain_text("Tue 14 Apr 2026")
        expect(tab.locator("#compare legend span")).to_have_text(["7 days of readings"] * 2)


def test_the_keyboard_reads_broken_months_as_level_and_steps_by_the_calendar(opened, spring):
    with opened(spring) as tab:
        bars, caption = tab.locator("#by-day"), tab.locator("#timeline .caption")
        bars.get_by_text("Months").click()
        tab.keyboard.press("Tab")
        read = []
        for key in ("End", "ArrowLeft", "ArrowLeft"):
            tab.keyboard.press(key)
            read.append(text_of(bars.locator(".tip")))
        assert read[1].startswith("Mar 2026, a day (16 days of readings) Whole home 11.5 kWh")
        assert read[2].startswith("Feb 2026, a day Whole home 11.5 kWh")
        tab.keyboard.press("Enter")
        expect(caption).to_contain_text("Sun 1 Feb 2026 to Sat 28 Feb 2026")
        tab.keyboard.press("PageUp")
        expect(caption).to_have_text("Thu 1 Jan 2026 to Sat 31 Jan 2026 · 1-hour means")

        bars.get_by_text("Days", exact=True).click()
        tab.mouse.move(*place_on(bars.locator(".chart"), 74.5 / 120))
        assert text_of(bars.locator(".tip")) == "Mon 16 Mar 2026 No readings"

        for label, date in (
            ("Before, from", "2026-04-20"),
            ("Before, to", "2026-04-21"),
            ("After, from", "2026-03-31"),
        ):
            tab.get_by_label(label).fill(date)
        tab.get_by_label("After, to").fill("2026-04-01")
        tab.reload()
        expect(tab.locator("#compare tr", has_text="Oven").locator("td")).to_have_text(
            ["", "2.00 kWh", "1.00 kWh", "−1.00 kWh", "−£9.00"]
        )
        expect(bars.locator("[aria-pressed=true]")).to_have_text("Days")


def test_a_finger_finds_a_spike_and_pinches_closer(opened, spring):
    with opened(spring, color_scheme="dark", **PHONE) as tab:
        timeline = tab.locator("#timeline")
        chart, caption = timeline.locator(".chart"), timeline.locator(".caption")
        expect(tab.locator(".with-mouse")).to_be_hidden()
        tab.touchscreen.tap(*place_on(chart, 21.4 / 24))
        expect(timeline.locator(".tip p").nth(1)).to_have_text("Unknown 42.6 kW")  # it has no colour of its own
        timeline.get_by_text("3 hours").tap()
        expect(caption).to_have_text("Thu 30 Apr 2026, 19:32 to 22:32")

        session = tab.context.new_cdp_session(tab)
        for event, shares in (("Start", (0.4, 0.6)), ("Move", (0.3, 0.7)), ("Move", (0.2, 0.8)), ("End", ())):
            fingers = [dict(zip("xy", place_on(chart, share), strict=True), id=at) for at, share in enumerate(shares)]
            session.send("Input.dispatchTouchEvent", {"type": f"touch{event}", "touchPoints": fingers})
        expect(caption).to_have_text("Thu 30 Apr 2026, 20:32 to 21:32")

        rules = "chart => chart.plot.axes[1].grid.stroke()"
        assert chart.evaluate(rules) == "#2c333b"
        tab.emulate_media(color_scheme="light")
        tab.wait_for_function(f"() => ({rules})(document.querySelector('.chart')) === '#e6e6e3'")


def test_a_host_hears_which_appliance_and_which_span(opened, spring_table, tmp_path):
    script = """for (const what of ["appliance", "span"])
      document.addEventListener(`micronilm:${what}`, ({ detail }) => heard.append(JSON.stringify(detail)));"""
    host = Host(top='<p id="heard"></p>', script=script)
    summary = summarize(spring_table["2026-04-20":], timezone=ZONE)
    (tmp_path / "page.html").write_text(render(summary, "Home", None, host=host), "utf-8")
    with opened(tmp_path / "page.html") as tab:
        tab.get_by_text("Name or remove").first.click()
        expect(tab.locator("#mark")).to_be_disabled()  # a whole day is no run
        for button in "Earlier", "Earlier", "Latest", "3 hours", "Say what ran":
            tab.locator("#timeline").get_by_role("button", name=button, exact=True).click()
        noon_s = int(summary.end.timestamp()) - 43_200
        said = f'{{"name":"oven","label":"Oven?"}}{{"from":{noon_s - 5400},"to":{noon_s + 5400}}}'
        expect(tab.locator("#heard")).to_have_text(said)
        assert "micronilm name" not in tab.content()


@pytest.mark.slow
def test_a_noisy_year_stays_under_1_5_mb_and_keeps_its_last_days_by_the_minute(opened, tmp_path):
    rows = 365 * 1440
    watts = np.random.default_rng(0).integers(0, 2000, (32, rows), np.int32)
    year = pd.DataFrame({"time": SATURDAY + 60 * np.arange(rows), "mains": watts.sum(axis=0)})
    year = year.assign(**{f"plug_{number}": plug for number, plug in enumerate(watts)})
    report(year, tmp_path / "year.html", timezone=ZONE, truth=year, price=0.3)
    assert (tmp_path / "year.html").stat().st_size < 1_500_000
    with opened(tmp_path / "year.html") as tab:
        expect(tab.locator(".card")).to_have_count(32)
        timeline = tab.locator("#timeline")
        timeline.locator(".chart").press("End")
        timeline.get_by_text("3 hours").click()
        timeline.get_by_label("Later").click()
        assert timeline.locator(".chart").evaluate("chart => chart.plot.data[1]")[::3] == list(year["mains"][-180:])
        timeline.get_by_text("All", exact=True).click()
        assert number(text_of(timeline.locator(".legend span").first)) == approx(watts.sum() / 60_000, abs=1)
        timeline.get_by_text("Week", exact=True).click()
        expect(timeline.locator(".caption")).to_contain_text("-hour means")


def test_one_reading_of_nothing_still_makes_a_page(opened, tmp_path):
    report(pd.DataFrame({"time": [0], "mains": [0], "idle": [0]}), tmp_path / "page.html", timezone="UTC", price=0)
    with opened(tmp_path / "page.html") as tab:
        text = tab.locator("main").inner_text()
        assert "No use was seen of Idle." in text and "nan" not in text.lower()


def test_a_refusal_leaves_the_input_and_writes_nothing(cli, weekend):
    folder = weekend.parent
    assert "also an input" in cli("report", "out.csv", "-o", "out.csv", cwd=folder, fails=True).stderr
    assert "price" in cli("report", "out.csv", "-o", "new.html", "--price", "nan", cwd=folder, fails=True).stderr
    assert sorted(path.name for path in folder.iterdir()) == ["out.csv", "page.html", "truth.csv"]
