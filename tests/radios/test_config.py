import logging
import tomllib

import pytest

from micronilm.errors import MicronilmError
from micronilm.radios.config import RadioConfig
from micronilm.radios.keys import key_folder, stored_keys

WIFI = '[wifi]\nssid = "home"\n'


def config(text):
    return RadioConfig.from_toml(tomllib.loads(text))


def test_no_section_means_no_radio():
    assert config("").settings("meter", {}) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wifi = 3", "must be a section"),
        ("[wifi]", "wifi.ssid is missing"),
        (WIFI + 'password = "hunter2"', "8 to 64"),
        (WIFI + 'pasword = "hunter2"', "no setting 'pasword'"),
        ('[mqtt]\nhost = "broker"', "needs a network"),
        (WIFI + '[mqtt]\nhost = "mqtt://me:hunter2@broker"', "no scheme or port"),
        (WIFI + '[mqtt]\nhost = "broker"\nport = true', "1 to 65535"),
        (WIFI + '[mqtt]\nhost = "broker"\npassword = "hunter2"', "needs mqtt.user"),
        (WIFI + '[mqtt]\nhost = "broker"\ndiscovery_prefix = "a/#"', "discovery_prefix"),
        ('[ble]\nkey = "hunter2"', "no setting 'key'"),
        ('[ble]\nencrypt = "no"', "true or false"),
        ('[ble]\nadvertise = ["a", "b", "c", "d"]', "up to 3"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(text, message):
    with pytest.raises(MicronilmError, match=message) as caught:
        config(text)
    assert "hunter2" not in str(caught.value)


def test_ble_gets_a_private_key_that_only_the_board_can_hand_back(caplog):
    caplog.set_level(logging.INFO)
    ble = config("[ble]")
    first = ble.settings("meter", {})
    key = first["ble"]["key"]
    (path,) = key_folder().iterdir()
    assert stored_keys() == [bytes.fromhex(key)] and path.stat().st_mode & 0o077 == 0
    assert str(path) in caplog.text and key not in caplog.text
    assert ble.settings("meter", first) == first
    assert ble.settings("meter", first, new_key=True)["ble"]["key"] != key
    assert ble.settings("meter", {})["ble"]["key"] != key  # an erased board counts from 1 again


def test_plain_ble_is_a_choice_with_a_warning(caplog):
    assert config("[ble]\nencrypt = false").settings("meter", {})["ble"]["key"] == ""
    assert "not encrypted" in caplog.text


def test_a_new_model_moves_no_advertised_value(caplog):
    caplog.set_level(logging.INFO)
    ble = config("[ble]")
    first = ble.settings("meter", {}, ["fridge"])
    second = ble.settings("meter", first, ["kettle", "oven"])
    assert second["ble"]["advertise"] == ["mains", "fridge", "kettle"]
    assert "Power 2 and Energy 2: fridge (not in this model" in caplog.text
