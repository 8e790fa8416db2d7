import pytest

from micronilm import MicronilmError
from micronilm.service.config import load_config
from micronilm.service.readings.series import Role, Series

MQTT = '[mqtt]\nhost = "127.0.0.1"\n'


def loaded(tmp_path, text):
    (tmp_path / "serve.toml").write_text(text, "utf-8-sig")
    return load_config(tmp_path / "serve.toml")


def test_a_boards_own_settings_will_do(tmp_path):
    board = 'name = "house"\nboard = "esp32"\n[wifi]\nssid = "x"\n[[clamps]]\npin = 34\n'
    config = loaded(tmp_path, f'{board}{MQTT}[source]\ntopic = "meter"')
    assert (config.name, config.source.series()) == ("house", [Series(Role.GRID, "meter")])
    assert config.web.host == "127.0.0.1" and not config.mqtt.uses_tls


def test_a_board_keeps_its_broker_to_itself(tmp_path):
    board = f'[wifi]\nssid = "x"\n{MQTT}[source]\n'
    assert loaded(tmp_path, board + 'board = "auto"').mqtt is None
    assert loaded(tmp_path, f'{MQTT}[source]\nboard = "auto"').mqtt.host == "127.0.0.1"
    assert loaded(tmp_path, board + 'board = "remote"').board().name is None, "as its key is filed"


def test_solar_shares_the_topic_and_the_unit(tmp_path):
    source = '[source]\ntopic = "p1"\nkey = ["a", "b"]\nunit = "kW"\n[source.solar]\nkey = "pv"'
    assert loaded(tmp_path, MQTT + source).source.series() == [
        Series(Role.GRID, "p1", "a", "kW", "kW"),
        Series(Role.GRID, "p1", "b", "kW", "kW"),
        Series(Role.SOLAR, "p1", "pv", None, "kW"),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[source]\ntopic = "a"', "needs a broker"),
        ('[source]\nentity = "sensor.a"', r"need \[home_assistant\]"),
        ('[source]\nboard = "remote"', "needs its broker"),
        ("[source]\n", "just one of"),
        ('[source]\nstdin = true\nboard = "auto"', "just one of"),
        (MQTT + '[source]\ntopic = "a/#"', "source.topic must be one topic"),
        (MQTT + '[source]\ntopic = ["a", "a"]', "same value twice"),
        (MQTT + '[source]\ntopic = "a"\n[source.solar]\nentity = "sensor.pv"', "all be entities"),
        ('[source]\nstdin = true\nunit = "A"', "source.unit must be one of W, kW"),
        ('[source]\nstdin = true\nkey = "a"\n[source.charge]\nkey = "b"', "not its discharge"),
        ('[source]\nstdin = true\ndirection = "a"', "direction only for the keys"),
        ('[source]\nstdin = true\navailability = "a"', "only if it is a topic"),
        ('[source]\nstdin = true\nkeys = "a"', "source.keys is not a setting"),
        ('source = "mqtt"', r"write \[source\]"),
        ('[mqtt]\nhost = "mqtt://me:hunter2@host"', "mqtt.host must be"),
        (MQTT + 'password = "hunter2"', "no user"),
        (MQTT + 'user = "me"\npassword = ["hunter2"]', "mqtt.password should be"),
        (MQTT + "password = hunter2", "not valid TOML"),
        ('[home_assistant]\nurl = "http://me:hunter2@host"\ntoken = "a"', "home_assistant.url must be"),
        ('[home_assistant]\nurl = "http://host"', "home_assistant.token is missing"),
        ('[home_assistant]\nurl = "http://host"\ntoken = "a"\n[plugs]\nother = "sensor.a"', "choose another name"),
        ("[report]\nprise = 0.3", "no key 'prise'; a tariff has price, .* price_entity"),
        ('[report]\nprice_entity = "sensor.a"', r"need \[home_assistant\]"),
        ('[report]\nprice_entity = "sensor.a"\nprices = "a.csv"', "both prices and an entity"),
        ('name = "My Home"', "name must be"),
        ('timezone = "Mars"', "no time zone"),
        pytest.param("#" * 70_000, "too large", id="large"),
    ],
)
def test_a_fault_is_named_and_no_secret_is(tmp_path, text, said):
    with pytest.raises(MicronilmError, match=said) as refusal:
        loaded(tmp_path, text)
    assert "hunter2" not in str(refusal.value)
