import zipfile
from dataclasses import replace

import pytest

from micronilm.board.backup import Backup, check_backup_output
from micronilm.board.deploy import restore
from micronilm.board.link import Link
from micronilm.errors import MicronilmError
from micronilm.simulator.flash import install
from micronilm.simulator.port import SimulatedBoard
from rigs.running import home_with_finds, wait_until
from support import GOLDEN


@pytest.mark.slow
def test_a_blank_board_goes_on_where_the_old_one_stopped(micropython, cli, tmp_path):
    file, config = tmp_path / "house.zip", tmp_path / "meter.toml"
    config.write_text("[voltage]")
    install(tmp_path / "old", home_with_finds())
    with SimulatedBoard(tmp_path / "old", speed=30) as board:
        with Link(board.port) as link:
            link.next_reading(60)
            link.ask("name 1 kettle")
            calibration = link.ask("calibrate set 34 1.1 3 0")["calibration"]
            board.plug(9000)
            wait_until(lambda: link.ask("save")["mains_wh"])
            board.plug(0)
            before = link.next_reading()["wh"]
        cli("backup", "-o", file, "--port", board.port)
    with SimulatedBoard(tmp_path / "new", speed=30) as board:
        assert 'name = "simulated"' in cli("restore", file, "--config", config, "--port", board.port).stderr
        with Link(board.port) as link:
            after = link.next_reading(60)["wh"]
            assert "kettle" in after and all(after[name] >= wh for name, wh in before.items())
            assert link.ask("calibrate")["calibration"] == calibration
            board.plug(15_000)
            wait_until(lambda: link.ask("save")["mains_wh"] > Backup.load(file).mains_wh)
        with pytest.raises(MicronilmError, match="the board has counted.*--force"):
            restore(file, port=board.port)


def test_the_golden_backup_opens():
    backup = Backup.load(GOLDEN / "backup_v1.zip")
    assert backup.node == "house" and backup.mains_wh > 0 and len(backup.stored) == 4


@pytest.mark.parametrize(
    ("change", "fault"), [({"stored": {}}, r"holds [\d.]+ kWh and the board only 0.000"), ({"node": "shed"}, "'house'")]
)
def test_a_backup_is_not_replaced_by_less_or_by_another_meters(tmp_path, change, fault):
    backup = Backup.load(GOLDEN / "backup_v1.zip")
    for _ in range(2):
        backup.save(path := tmp_path / "house.zip")
    with pytest.raises(MicronilmError, match=fault):
        replace(backup, **change).save(path)
    assert Backup.load(path) == backup


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        ({}, "not a whole file"),
        ({"backup.json": '{"version": 2, "node": "a"}'}, "later micronilm"),
        ({"backup.json": '{"version": 1, "node": "a"}', "ledger.nilm": "x"}, "totals in .* are damaged"),
        ({"backup.json": '{"version": 1, "node": "a"}', "finds.nilm": bytes(2 << 20)}, "not a whole file"),
    ],
)
def test_any_other_file_is_neither_restored_nor_written_over(tmp_path, members, fault):
    with zipfile.ZipFile(path := tmp_path / "other.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(MicronilmError, match=fault):
        restore(path, port="never opened")
    with pytest.raises(MicronilmError, match="exists and is not a backup"):
        check_backup_output(path)


def test_another_file_in_a_backups_place_is_kept(tmp_path):
    (path := tmp_path / "house.zip").write_text("photos")
    with pytest.raises(MicronilmError, match="choose another name"):
        Backup.load(GOLDEN / "backup_v1.zip").save(path)
    assert path.read_text() == "photos"
