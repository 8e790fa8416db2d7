import re

import pytest

from micronilm import ConvertOptions, MicronilmError, convert

START_S = 1747180800


def entry(content, **links):
    tags = "".join(f'<link rel="{rel.rstrip("_")}" href="{href}"/>' for rel, href in links.items())
    return f"<entry>{tags}<content>{content}</content></entry>"


def meter_reading(number, values, length_s=900, point=1, **codes):
    own = f"/UsagePoint/{point}/MeterReading/{number}"
    kind = "".join(f"<e:{name}>{code}</e:{name}>" for name, code in {"uom": 72, **codes}.items())
    readings = "".join(
        f"<e:IntervalReading><e:cost>5</e:cost><e:timePeriod><e:duration>{length_s}</e:duration>"
        f"<e:start>{START_S + length_s * n}</e:start></e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
        for n, value in enumerate(values)
    )
    return (
        entry(f"<e:IntervalBlock>{readings}</e:IntervalBlock>", up=f"{own}/IntervalBlock")
        + entry("<e:MeterReading/>", self=own, related=f"{own}/IntervalBlock", related_=f"/ReadingType/{number}")
        + entry(f"<e:ReadingType>{kind}</e:ReadingType>", self=f"/ReadingType/{number}")
    )


def feed(*parts):
    return f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{"".join(parts)}</feed>'


QUARTERS = meter_reading(1, [100_000, 200_000, 50_000, 25_000], powerOfTenMultiplier=-3, flowDirection=1)


def test_the_finest_electricity_is_read_in_its_own_unit(saved):
    hourly, gas = meter_reading(2, [375], 3600), meter_reading(3, [9, 9, 9, 9], point=2, commodity=7)
    table = convert(saved(feed(gas, QUARTERS, hourly), "usage.xml"))
    assert table.to_dict("list") == {"time": [START_S + 900 * n for n in range(4)], "mains": [400, 800, 200, 100]}


def test_a_running_total_is_read_at_each_intervals_end(saved):
    table = convert(saved(feed(meter_reading(1, [9000, 9100, 9300], accumulationBehaviour=1)), "usage.xml"))
    assert table.to_dict("list") == {"time": [START_S + 900, START_S + 1800], "mains": [400, 800]}


def test_a_continuous_total_is_a_counter(saved):
    table = convert(saved(feed(meter_reading(1, [100, 200, 400], accumulationBehaviour=2)), "usage.xml"))
    assert table["mains"].tolist() == [400, 800]


@pytest.mark.parametrize(("codes", "block_s"), [({"intervalLength": 900}, 86400), ({}, 2700)])
def test_readings_without_periods_follow_one_another_through_their_block(saved, codes, block_s):
    interval = f"<e:interval><e:duration>{block_s}</e:duration><e:start>{START_S}</e:start></e:interval>"
    bare = re.sub("<e:timePeriod>.*?</e:timePeriod>", "", feed(meter_reading(1, [100, 200, 50], **codes)))
    table = convert(saved(bare.replace("<e:IntervalBlock>", f"<e:IntervalBlock>{interval}"), "usage.xml"))
    assert table.to_dict("list") == {"time": [START_S + 900 * n for n in range(3)], "mains": [400, 800, 200]}
    with pytest.raises(MicronilmError, match="does not say when"):
        convert(saved(bare, "usage.xml"))


def test_starts_may_have_decimals(saved):
    table = convert(saved(feed(QUARTERS).replace("</e:start>", ".25</e:start>"), "usage.xml"))
    assert table.to_dict("list") == {"time": [START_S + 900 * n for n in range(4)], "mains": [400, 800, 200, 100]}
    with pytest.raises(MicronilmError, match="has the start '1747180800 or so', which is no number"):
        convert(saved(feed(QUARTERS).replace("</e:start>", " or so</e:start>"), "usage.xml"))


def test_export_is_not_added_to_import(saved):
    file = saved(feed(QUARTERS, meter_reading(2, [0, 0, 300, 400], flowDirection=19)), "usage.xml")
    expected = {"grid": [400, 800, -1000, -1500], "both_ways": [0, 0, 200, 100]}
    assert convert(file).drop(columns="time").to_dict("list") == expected
    assert convert(file, ConvertOptions(import_only=True))["mains"].tolist() == [400, 800, 200, 100]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (feed(QUARTERS, meter_reading(2, [1, 2], point=2)), "--mains one of 'import 1', 'import 2'"),
        (feed(QUARTERS)[:-50], "is not whole Green Button XML"),
        ("<settings/>", "is XML without Green Button readings"),
        ('<!DOCTYPE feed [<!ENTITY a "b">]>' + feed(QUARTERS), "declares XML entities"),
    ],
)
def test_refusals(saved, text, message):
    with pytest.raises(MicronilmError, match=message):
        convert(saved(text, "usage.xml"))


def test_the_limit_on_size(saved, monkeypatch):
    monkeypatch.setattr("micronilm.importing.layouts.green_button.MOST_XML_BYTES", 100)
    with pytest.raises(MicronilmError, match="passes the limit"):
        convert(saved(feed(QUARTERS), "usage.xml"))
