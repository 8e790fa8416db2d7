import pandas as pd
import pytest

from micronilm.board.live import feed
from micronilm.board.live.recorder import record
from micronilm.board.live.stored import save_readings
from micronilm.errors import MicronilmError
from micronilm.importing.loading import read_table

START_S = 1_800_000_000


def reading(second, mains=100, quantity="apparent"):
    return {"type": "reading", "time": START_S + second, "mains": mains, "quantity": quantity}


@pytest.mark.parametrize("name", ["home.csv", "home.csv.gz"])
def test_a_recording_is_continued_in_order_and_faults_are_gaps(tmp_path, name):
    assert record([reading(0), {"type": "event"}, reading(1, None), reading(2)], tmp_path / name) == 2
    assert record([reading(2), reading(3)], tmp_path / name) == 1
    frame = read_table(tmp_path / name)
    assert list(frame["time"] - START_S) == [0, 2, 3] and frame.attrs["quantity"] == "apparent"


@pytest.mark.parametrize(
    ("misfit", "message"), [(reading(2, quantity="real"), "holds apparent power"), (reading(-86400), "is earlier")]
)
def test_rows_survive_a_reading_that_does_not_belong(tmp_path, misfit, message):
    with pytest.raises(MicronilmError, match=message):
        record([reading(0), reading(1), misfit], tmp_path / "home.csv")
    assert len(read_table(tmp_path / "home.csv")) == 2


@pytest.mark.parametrize("name", ["home.csv", "home.csv.gz"])
@pytest.mark.parametrize("content", [b"time,mains,fridge\n1,2,3\n", b"time,mains,quantity\nx,y\n", b"\xff" * 99])
def test_any_other_file_is_left_alone(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MicronilmError, match="choose another name"):
        record([reading(0)], tmp_path / name)
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("name", ["home.csv", "home.csv.gz"])
@pytest.mark.parametrize("zeros", [0, 5000])
def test_a_recording_that_a_power_cut_tore_at_any_byte_is_continued(tmp_path, name, zeros):
    path = tmp_path / name
    record([reading(0)], path)
    whole = path.read_bytes()
    record([reading(1)], path)
    longer = path.read_bytes()
    for length in range(len(whole), len(longer) - 8):  # the last 8 bytes of gzip may be zeros anyway
        path.write_bytes(longer[:length] + bytes(zeros))
        assert record([reading(0), reading(5)], path) == 1
        assert list(pd.read_csv(path)["time"] - START_S) == [0, 5]


def test_parquet_is_written_whole_by_a_fetch_and_never_row_by_row(tmp_path):
    path = tmp_path / "home.parquet"
    with pytest.raises(MicronilmError, match=r"\.csv"):
        record([reading(0)], path)
    assert save_readings(lambda _: [], path) == 0 and not path.exists()
    path.write_text(f"time,mains,quantity\n{START_S},100,real\n")  # as 0.2.0 wrote it
    for second in (10, 20):
        assert save_readings(lambda _: [reading(0, quantity="real"), reading(second, 7, "real")], path) == 1  # noqa: B023
    assert pd.read_parquet(path)["mains"].tolist() == [100, 7, 7]
    pd.read_parquet(path).assign(fridge=5).to_parquet(path)
    with pytest.raises(MicronilmError, match="home.parquet exists and is not a recording"):
        save_readings(lambda _: [], path)


def test_a_meter_that_is_lost_is_waited_for(monkeypatch, caplog):
    sessions = iter([[reading(0)], [], [reading(60), reading(61)]])

    def unreliable(port):
        yield from next(sessions)
        raise MicronilmError("unplugged")

    monkeypatch.setattr(feed, "Link", str)
    monkeypatch.setattr(feed, "_console_messages", unreliable)
    monkeypatch.setattr(feed, "_RETRY_S", 0)
    assert list(feed.follow(None, False, None, 3)) == [reading(0), reading(60), reading(61)]
    assert caplog.text.count("unplugged") == 1
