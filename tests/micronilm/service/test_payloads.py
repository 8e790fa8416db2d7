import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from micronilm.service.sources.payloads import Payloads
from rigs.service import parts
from tools.service.process import STDIN


def heard(tmp_path, settings, *payloads):
    with parts(tmp_path, STDIN + settings) as service:
        reader = Payloads(service.feed)
        for payload in payloads:
            reader.hear("", payload.encode())
        service.feed.advance()
        return service.feed.present().mains, service.view.problem


@pytest.mark.parametrize(
    ("settings", "payload", "watts"),
    [
        ("", " 1234.4\r", 1234),
        ("", '"230"', 230),
        ('unit = "kW"', "01.193", 1193),
        ('key = "ENERGY.Power"', '{"ENERGY": {"Power": 80}}', 80),
        ('key = "params.em:0.total_act_power"', '{"params": {"em:0": {"total_act_power": "75.5"}}}', 76),
        ('key = ["Power.0", "Power.1"]', '{"Power": [100, 20, 3]}', 120),
        ('key = "1-0:1.7.0"', '{"1-0:1": 1, "1-0:1.7.0": 500}', 500),
        ('key = ["0", "1"]', "900,35,0,241.2", 935),
        ('key = "1-0:16.7.0"', "1-0:16.7.0*255(000900.00*W)", 900),
        ('key = "1-0:1.7.0"', "/ISK5\r\n1-0:1.8.1(004.426*kWh)\r\n1-0:1.7.0(01.193*kW)\r\n!6EEE", 1193),
        ('unit = "w"', "1.5 kW", 2),
        ("invert = true", "-300", 300),
        ('key = "a"\ndirection = "flow"', '{"a": 50, "flow": "consuming"}', 50),
        ("", "unavailable", None),
        ("", "NaN", None),
        ("", "1e400", None),
        ('key = "w"', '{"w": null}', None),
    ],
)
def test_meters_spell_watts_in_many_ways(tmp_path, settings, payload, watts):
    assert heard(tmp_path, settings, payload) == (watts, "")


def test_a_wrong_key_is_told_with_those_that_would_do(tmp_path):
    _, problem = heard(tmp_path, 'key = "power"', '{"ENERGY": {"Power": 80, "Today": "1.2"}, "Time": "noon"}')
    assert "no number at 'power'" in problem and "'ENERGY.Power', 'ENERGY.Today'" in problem


def test_other_messages_on_the_topic_are_passed_over(tmp_path):
    others = '{"button": 1}', '{"w": true}', "[" * 50_000, json.dumps({"w": 1, "pad": "x" * 70_000})
    assert heard(tmp_path, 'key = "w"', '{"w": 80}', *others) == (80, "")


def test_no_payload_raises(tmp_path):
    leaves = st.none() | st.booleans() | st.floats() | st.integers() | st.text()
    documents = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner))
    with parts(tmp_path, STDIN + 'key = "a.b"') as service:

        @given(st.binary() | documents.map(lambda document: json.dumps(document).encode()))
        def check(payload):
            Payloads(service.feed).hear("", payload)
            service.clock.now_s += 1
            service.feed.advance()
            service.view.problem.encode()
            assert 0 <= (service.feed.present().mains or 0) <= 65_535

        check()
