"""What ordinary meters send, replayed: each total is right, or the owner is told why it cannot be."""

import math

import pytest

from rigs.service import replayed

HOUR_S = 3600
NIGHT_S = 14 * HOUR_S  # from 8 in the morning
SOLAR = 'key = "grid"\n[source.solar]\nkey = "pv"\n'
EXPORT = '[source.export]\nkey = "out"\n'


def every(step_s, hours, payload, first_s=0):
    return [(first_s + time_s, payload(time_s)) for time_s in range(0, round(hours * HOUR_S) + 1, step_s)]


def noise(time_s):
    return time_s * 7 // 10 % 5 - 2


def busy_spells(step_s, busy_s, steady_s, heartbeat_s):
    """Three times: a restless 500 W, and then a steady 2 kW."""
    spell = [(time_s, 400 + 200 * (time_s // step_s % 2)) for time_s in range(0, busy_s, step_s)]
    spell += [(busy_s + time_s, 2000) for time_s in range(0, steady_s, heartbeat_s)]
    lines = [(turn * (busy_s + steady_s) + time_s, watts) for turn in range(3) for time_s, watts in spell]
    return [*lines, (3 * (busy_s + steady_s), 100)], 3 * (500 * busy_s + 2000 * steady_s) / HOUR_S


def flows(*hours):
    """Each is (grid, pv), for an hour."""
    return every(
        10, len(hours), lambda at_s: dict(zip(("grid", "pv"), hours[(at_s // HOUR_S) % len(hours)], strict=True))
    )


def counted(watts, first, decimals=3):
    return lambda time_s: round(first + watts * time_s / 3.6e6, decimals)


RIGHT = {
    "tasmota": ("", *busy_spells(1, 40, 900, 300)),
    "shelly": ("", *busy_spells(2, 60, 1200, 1200)),
    "a long busy spell": ("", *busy_spells(2, 1200, 5000, 5000)),
    "bursts": ("", [(at_s + part / 4, 800) for at_s in range(0, 3601, 120) for part in range(8)], 800),
    "a quiet phase": ('key = ["a", "b"]', [(0, {"b": 35}), *every(50, 4, lambda at_s: {"a": 500 + noise(at_s)})], 2140),
    "a flow heater, for one reading": ("", [(0, 400), (300, 24_000), (600, 400), (3600, 400)], 2367),
    "36 kW that goes on": ("", every(10, 0.1, lambda at_s: 36_000 + noise(at_s)), 3600),
    "a direction": (
        'direction = "flow_a"\n' + SOLAR,
        every(10, 1, lambda _: {"grid": 2100, "flow_a": "producing", "pv": 2500}),
        400,
    ),
    "an inverter's own draw": (SOLAR, flows((-1380, 1500), (145, -25)), 240),
    "solar below zero": (SOLAR, flows((-2000, -2500), (900, -300), (525, 25)), 2200),
    "solar below zero that never exports": (SOLAR, flows((900, -300), (700, -500)), 2400),
    "a battery as solar": (SOLAR, flows((3000, -2000), (10, 990), (1000, 0)), 3000),
    "and one that discharges first": (SOLAR, flows((10, 990), (3000, -2000), (1000, 0)), 3000),
    "an inverter that sleeps": (SOLAR, flows((-500, 1000), (440, 60), (500, None), (500, None), (440, 60)), 2500),
    "and one that is asleep at first": (SOLAR, every(10, 2, lambda _: {"grid": 300, "pv": None}, NIGHT_S), 600),
    "an inverter at its limit": (
        SOLAR,
        every(10, 4, lambda at_s: {"grid": 900 - (pv := min(600, 100 + at_s // 5 + 9 * noise(at_s))), "pv": pv}),
        3600,
    ),
    "an inverter that reports a minute late": (
        SOLAR,
        every(
            10, 2, lambda at_s: {"grid": 400 - (sun := [3000, 500])[at_s // 300 % 2], "pv": sun[(at_s - 60) // 300 % 2]}
        ),
        800,
    ),
    "an export with no sign": (SOLAR + EXPORT, every(10, 1, lambda _: {"grid": 0, "out": 2500, "pv": 3000}), 500),
    "a battery that is turned": (
        'key = "grid"\n[source.battery]\nkey = "pv"\ninvert = true',
        flows((3000, 2000), (0, -1000)),
        2000,
    ),
    "a counter": ('unit = "kWh"', every(10, 1, counted(1000, 24_341.5)), 1000),
    "a coarse counter": ('unit = "kWh"', every(60, 6, counted(500, 77, 1)), 3000),
    "a counter of whole kWh": ('unit = "kWh"', every(300, 10, lambda at_s: 80 + (at_s + 17_700) // 18_000), 2000),
    "an hourly counter": ('unit = "Wh"', every(HOUR_S, 5, lambda at_s: 9_000_000 + at_s // 9), 2000),
    "a daily counter": (
        'unit = "kWh"',
        every(60, 2, lambda at_s: counted(1200, 0)(at_s % 3600 + 7200 * (at_s < 3600))),
        2380,
    ),
    "a counter's false zero": ('unit = "kWh"', every(60, 1, lambda at_s: counted(600, 500)(at_s) * (at_s != 600)), 600),
    "a counter that is replaced": (
        'unit = "kWh"',
        every(60, 2, lambda at_s: counted(600, [900, 300][at_s > 3600])(at_s)),
        1190,
    ),
    "two tariffs": (
        'key = ["a", "b"]\nunit = "kWh"',
        every(10, 4, lambda at_s: {"a": counted(900, 5)(min(at_s, 7200)), "b": counted(900, 8)(max(at_s - 7200, 0))}),
        3600,
    ),
    "counters for all the flows": (
        'unit = "kWh"\n' + SOLAR + EXPORT,
        every(60, 3, lambda at_s: {"grid": 44, "out": counted(2000, 9, 2)(at_s), "pv": counted(2500, 70, 2)(at_s)}),
        1500,
    ),
    "a net counter": (
        SOLAR.replace("\n", '\nunit = "kWh"\n', 1) + 'unit = "W"',
        every(10, 2, lambda at_s: {"grid": counted(-1000, 800)(at_s), "pv": 1500 + noise(at_s)}),
        1000,
    ),
}


@pytest.mark.parametrize("case", RIGHT)
def test_the_total_is_right_and_nothing_is_wrong(tmp_path, case):
    settings, lines, wh = RIGHT[case]
    outcome = replayed(tmp_path, lines, settings)
    assert (outcome.wh, outcome.problems) == (pytest.approx(wh, rel=0.01), "")


def sun(at_s):
    return 3000 + 50 * noise(at_s)


def day_and_night(at_s, *, stops_at_zero=True):
    pv = max(0, round(3000 * math.sin((at_s / HOUR_S + 2) / 12 * math.pi)))
    return {"grid": max(400 + noise(at_s) - pv * stops_at_zero, 0), "pv": pv}


def frozen(at_s):
    return 2148 if 2 * HOUR_S <= at_s < 6 * HOUR_S else 300 + 9 * noise(at_s)


WRONG = {  # the settings, the lines, the Wh that can be trusted or None, and what is said
    "always zero": ("", every(60, 1, lambda _: 0), 0, "sits at 0 W"),
    "an import that rests by day": ('key = "grid"', every(60, 24, day_and_night), None, "sits at 0 W"),
    "an import with solar": (SOLAR, every(10, 1, lambda at_s: {"grid": 0, "pv": sun(at_s)}), None, "source.export"),
    "the home's use, with solar added": (
        SOLAR,
        every(60, 14, lambda at_s: day_and_night(at_s, stops_at_zero=False)),
        None,
        "does not fall when the sun shines",
    ),
    "a direction in a word": (
        SOLAR,
        every(10, 1, lambda _: {"grid": 2100, "flow_grid": "producing", "pv": 2500, "flow_pv": "producing"}),
        0,
        "'flow_grid' says that power goes out",
    ),
    "a spike": ("", every(300, 1, lambda at_s: 48_000 if at_s == 1500 else 450), 450, "48.0"),
    "a spike below zero": ("", every(300, 1, lambda at_s: -90_000 if at_s == 1500 else 450), 450, "90.0"),
    "solar stuck at night": (
        SOLAR,
        every(30, 4, lambda at_s: {"grid": 200 + noise(at_s), "pv": 600}, NIGHT_S),
        800,
        "repeats",
    ),
    "solar stuck by day": (
        SOLAR,
        every(10, 4, lambda at_s: {"grid": 50 + noise(at_s), "pv": sun(at_s) if at_s < HOUR_S else 1000}),
        3140,
        "repeats",
    ),
    "mistyped solar": (SOLAR, every(10, 1, lambda _: {"grid": -2500, "PV": 3000}), 0, "source.solar.key"),
    "null solar": (SOLAR, every(10, 1, lambda _: {"grid": 200, "pv": None}), None, "solar (pv) gives no"),
    "dead solar": (
        SOLAR,
        every(10, 2, lambda at_s: {"grid": 200, "pv" if at_s <= 600 else "x": 1800}),
        340,
        "solar (pv)",
    ),
    "mistyped export": (SOLAR + EXPORT, every(10, 1, lambda _: {"grid": 1, "Out": 2501, "pv": 3000}), 0, "export.key"),
    "null export": (SOLAR + EXPORT, every(10, 1, lambda _: {"grid": 1, "out": None, "pv": 3000}), 0, "export (out)"),
    "solar in another unit": (SOLAR, every(10, 1, lambda _: {"grid": -2500, "pv": 3}), 0, "less than 0 W"),
    "a battery the wrong way round": (SOLAR.replace("solar", "battery"), flows((0, -1000)), 0, "battery.invert"),
    "a counter as the power": ("", every(10, 1, counted(1000, 24_341.5)), 0, 'source.unit to "kWh"'),
    "and a slow one": ("", every(300, 0.5, counted(400, 812.25, 2)), 0, 'source.unit to "kWh"'),
    "a counter of Wh as kWh": ('unit = "kWh"', every(10, 1, lambda at_s: 5000 + at_s // 2), 0, "counts faster"),
    "a counter's outage": ('unit = "kWh"', [(0, 10), (60, 10.01), (120, None), (9 * HOUR_S, 14)], 4000, "no readings"),
    "a counter that stands still": ('unit = "kWh"', every(60, 3, lambda _: 5000), 0, "stood still"),
    "a frozen logger": ("", every(10, 8, frozen), 1200 + 2148 / 12, "frozen logger"),
    "a meter that dies": ("", [*every(10, 1, lambda at_s: 900 + noise(at_s)), (2 * HOUR_S, 900)], 904, "no readings"),
}


@pytest.mark.parametrize("case", WRONG)
def test_what_cannot_be_right_is_told(tmp_path, case):
    settings, lines, wh, said = WRONG[case]
    outcome = replayed(tmp_path, lines, settings)
    assert said in outcome.problems and (wh is None or outcome.wh == pytest.approx(wh, rel=0.02))


def test_volt_amperes_are_marked_as_apparent(tmp_path):
    outcome = replayed(tmp_path, every(60, 2, lambda _: 560), 'unit = "VA"')
    assert (outcome.wh, outcome.view.quantity, outcome.problems) == (1120, "apparent", "")


def test_volt_amperes_that_were_set_by_mistake_go_with_their_setting(tmp_path):
    replayed(tmp_path, [(0, 560), (60, 570)], 'unit = "VA"')
    assert replayed(tmp_path, [(120, 560), (180, 570)]).view.quantity == "real"


def test_the_hint_for_a_wrong_key_begins_with_the_likeliest(tmp_path):
    status = {
        f"{phase}_{what}": 1 for phase in "abc" for what in ("current", "voltage", "act_power", "aprt_power", "pf")
    }
    status |= {"total_current": 3, "total_aprt_power": 3, "total_act_power": 3}
    assert "such as 'total_act_power'" in replayed(tmp_path, [(0, status)], 'key = "power"').problems


def test_a_counter_and_a_turned_inverter_go_on_from_an_earlier_run(tmp_path):
    replayed(tmp_path / "counter", every(60, 1, counted(600, 70)), 'unit = "kWh"')
    later = every(60, 1, counted(600, 75), 9 * HOUR_S)
    assert replayed(tmp_path / "counter", later, 'unit = "kWh"').wh == pytest.approx(5600, rel=0.002)
    replayed(tmp_path / "turned", flows((-2000, -2500)), SOLAR)
    before_dawn = every(10, 1, lambda _: {"grid": 900, "pv": -300}, 20 * HOUR_S)
    assert replayed(tmp_path / "turned", before_dawn, SOLAR).wh == pytest.approx(1700, abs=1)


def test_a_counter_does_not_make_up_for_a_time_that_another_source_booked(tmp_path):
    counter = 'key = "kwh"\nunit = "kWh"'
    replayed(tmp_path, every(60, 1, lambda at_s: {"kwh": counted(600, 70)(at_s)}), counter)
    replayed(tmp_path, every(60, 2, lambda at_s: 600 + noise(at_s), HOUR_S))
    back = every(60, 1, lambda at_s: {"kwh": counted(600, 71.8)(at_s)}, 3 * HOUR_S)
    assert replayed(tmp_path, back, counter).wh == pytest.approx(2400, rel=0.01)


def test_but_it_does_for_a_time_when_its_key_was_mistyped(tmp_path):
    for hour, key in enumerate(("kwh", "kWh", "kwh")):
        lines = every(60, 1, lambda at_s, hour=hour: {"kwh": counted(600, 70 + 0.6 * hour)(at_s)}, hour * HOUR_S)
        outcome = replayed(tmp_path, lines, f'key = "{key}"\nunit = "kWh"')
    assert outcome.wh == pytest.approx(1800, rel=0.01)


@pytest.mark.parametrize(("wrong", "right", "scale"), [("Wh", "kWh", 1), ("kWh", "Wh", 1000)])
def test_putting_a_counters_unit_right_makes_up_no_energy(tmp_path, wrong, right, scale):
    replayed(tmp_path, every(60, 1, lambda at_s: scale * counted(600, 70)(at_s)), f'unit = "{wrong}"')
    later = every(60, 1, lambda at_s: scale * counted(600, 75.4)(at_s), 9 * HOUR_S)
    assert replayed(tmp_path, later, f'unit = "{right}"').wh == pytest.approx(600, rel=0.01)


def test_a_battery_that_reports_late_makes_up_no_energy(tmp_path):
    def state(at_s):
        return {"grid": 300 + 3000 * (at_s // 300 % 2), "pv": -3000 * ((at_s - 60) // 300 % 2) * (at_s >= 60)}

    outcome = replayed(tmp_path, every(10, 2.05, state), SOLAR.replace("solar", "battery"))
    assert outcome.wh == pytest.approx(615, rel=0.1)


def test_the_feeds_that_households_really_get(tmp_path, shared_data):
    problems = {"always_zero", "direction_in_a_word", "hint_hides_total", "import_only_with_solar"}
    paths = sorted((shared_data / "faults" / "feeds").glob("*.toml"))
    for path in paths:
        settings = path.read_text()
        outcome = replayed(tmp_path / path.stem, path.with_suffix(".txt").read_text().splitlines(), settings)
        is_right = outcome.wh == pytest.approx(int(settings.split()[2]), rel=0.005)
        assert outcome.problems if path.stem in problems else is_right, path.stem
    assert len(paths) >= 14
