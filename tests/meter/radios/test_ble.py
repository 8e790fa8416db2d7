"""The whole firmware, heard by a bumble central and read by Home Assistant's own BTHome parser."""

import json
from base64 import b64decode
from itertools import islice
from types import SimpleNamespace

import pytest
from bleak.backends.device import BLEDevice
from bthome_ble import BTHomeBluetoothDeviceData
from bumble.core import AdvertisingData
from habluetooth import BluetoothServiceInfoBleak

from micronilm.board.radios import ble
from micronilm.board.radios.uart import UartReader
from micronilm.errors import MicronilmError
from nilmformats.uart import RECORD
from rigs.bumble_air import MAC, Air
from rigs.running import ODD_NAMES, running, set_up, wait_until

ADVERTISE = '[ble]\nadvertise = ["mains", "kettle", "not found yet"]\n'


@pytest.fixture
def air():
    with Air() as air:
        yield air


def set_up_ble(flash, model, air, encrypt=True, node="micronilm-test"):
    key = set_up(flash, model, ADVERTISE + f"encrypt = {json.dumps(encrypt)}", node)["ble"]["key"]
    air.wire_into(flash)
    return bytes.fromhex(key) or None


def service_data(advert):
    data = AdvertisingData.from_bytes(advert).get(AdvertisingData.SERVICE_DATA_16_BIT_UUID, raw=True)
    return {f"0000{data[1::-1].hex()}-0000-1000-8000-00805f9b34fb": data[2:]}


def sensors(adverts, key):
    """What Home Assistant shows after hearing these."""
    parser, values = BTHomeBluetoothDeviceData(bindkey=key), {}
    for second, advert in enumerate(list(adverts)):
        info = BluetoothServiceInfoBleak(
            "meter", MAC, -60, {}, service_data(advert), [], "local", BLEDevice(MAC, None, {}), None, True, second, 0
        )
        values = {name.key: value.native_value for name, value in parser.update(info).entity_values.items()}
    return values


@pytest.mark.slow
@pytest.mark.parametrize("encrypt", [True, False])
def test_home_assistant_reads_power_and_energy(tmp_path, model, air, encrypt):
    key = set_up_ble(tmp_path, model, air, encrypt)
    with running(tmp_path) as (board, terminal):
        board.plug(2000)
        wait_until(lambda: sensors(air.adverts, key).get("power_2"))
        wait_until(lambda: "kettle" in terminal.reading()["running"])
        terminal.type("save")
        wait_until(lambda: sensors(air.adverts, key).get("energy_2"))
    heard, wh = sensors(air.adverts, key), terminal.reading()["wh"]
    assert [heard[f"power_{n}"] for n in (1, 2, 3)] == pytest.approx([2150, 2000, 0], rel=0.05)
    assert [heard[f"energy_{n}"] for n in (1, 2, 3)] == [wh["mains"] / 1000, wh["kettle"] / 1000, 0]
    if encrypt:
        assert "power_1" not in sensors(air.adverts, None) | sensors(air.adverts, bytes(16))
        assert key.hex().encode() not in terminal.printed


@pytest.mark.parametrize(("encrypt", "mtu"), [(True, None), (True, 517), (False, 185)])
def test_a_central_gets_whole_readings_and_can_change_nothing(tmp_path, model, air, encrypt, mtu):
    key = set_up_ble(tmp_path, model, air, encrypt)
    reader, readings, notifications = UartReader(key and [bytes(16), key]), [], []
    with running(tmp_path) as (_, terminal):
        wait_until(lambda: air.adverts)
        air.connect(lambda data: (notifications.append(data), readings.extend(reader.feed(data))), mtu)
        air.write(b"time 1800000000\n")
        advertised = len(air.adverts)
        wait_until(lambda: len(readings) > 10 and len(air.adverts) > advertised + 1)
        air.disconnect()
        again = []
        air.connect(again.append)
        wait_until(lambda: len(again) > 50)
    assert set(ODD_NAMES) < set(readings[-1]["watts"])
    assert readings[-1] in terminal.messages("reading") and terminal.reading()["time"] is None
    assert max(map(len, notifications)) == min(mtu or 23, 247) - 3 and max(map(len, again)) == 20
    assert (b"kettle" in b"".join(notifications)) != encrypt


def test_no_counter_repeats_after_a_power_cut_and_lengths_tell_nothing(tmp_path, model, air):
    set_up_ble(tmp_path, model, air)
    counters = []
    with running(tmp_path) as (board, _):
        for _ in range(2):
            advertised, stream = len(air.adverts), bytearray()
            wait_until(lambda advertised=advertised: len(air.adverts) > advertised + 1)
            air.connect(stream.extend, 247)
            for watts in 2000, 0:
                board.plug(watts)
                wanted = stream.count(b"\n") + 15
                wait_until(lambda stream=stream, wanted=wanted: stream.count(b"\n") > wanted)
            air.disconnect()
            lines = bytes(stream).split(b"\n")[1:-1]
            assert list(map(len, lines)) == sorted(map(len, lines)) and len(set(map(len, lines))) <= 2
            counters += [RECORD.parse(b64decode(line)).counter for line in lines]
            board.cut_power()
    advertised = [int.from_bytes(advert[-8:-4], "little") for advert in air.adverts]
    assert advertised == sorted(advertised) and advertised[-1] > 4096
    assert len(set(counters + advertised)) == len(counters + advertised)


@pytest.fixture
def bleak_on_bumble(air, monkeypatch):
    """bleak has no back end without an adapter, so its two entry points are played by the bumble central."""

    class Client:
        def __init__(self, device):
            assert device == MAC

        async def connect(self):
            pass

        async def start_notify(self, uuid, callback):
            loop = ble.asyncio.get_running_loop()
            air.connect(lambda data: loop.call_soon_threadsafe(callback, uuid, data), 247)

        async def disconnect(self):
            air.disconnect()

    async def discover(timeout, return_adv):
        data = service_data(wait_until(lambda: air.adverts)[-1])
        response = AdvertisingData.from_bytes(air.peripheral.scan_response_data)
        name = response.get(AdvertisingData.COMPLETE_LOCAL_NAME)
        return {
            MAC: (MAC, SimpleNamespace(local_name=name, service_data=data)),
            "other": ("other", SimpleNamespace(local_name="thermometer", service_data=data)),
        }

    monkeypatch.setattr(ble, "BleakClient", Client)
    monkeypatch.setattr(ble, "BleakScanner", SimpleNamespace(discover=discover))


def test_the_host_listens_with_the_key_that_deploy_stored(tmp_path, model, air, bleak_on_bumble):
    set_up_ble(tmp_path / "flash", model, air, node="house")
    with running(tmp_path / "flash"):
        readings = ble.ble_readings(None)
        assert [reading["mains"] for reading in islice(readings, 3)] == pytest.approx([150] * 3, abs=15)
        readings.close()
        with pytest.raises(MicronilmError, match=r"\['house', 'thermometer'\]"):
            next(ble.ble_readings("garage"))
        for path in (tmp_path / "config").rglob("*.key"):
            path.write_text("00" * 16)
        with pytest.raises(MicronilmError, match="no key in .* fits"):
            next(ble.ble_readings("house"))
