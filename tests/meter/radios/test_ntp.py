import socket

import pytest

from rigs.running import running, set_up, wait_until

FROM_1900_S = 2208988800


def reply(request, unix_s, first=0x24, stratum=2):
    stamp = ((unix_s + FROM_1900_S) % 2**32).to_bytes(4, "big") + bytes(4)
    return bytes((first, stratum)) + bytes(22) + request[40:48] + stamp + stamp


@pytest.mark.slow
@pytest.mark.parametrize("unix_s", [1_800_000_000, 2_200_000_000], ids=["2027", "after the 2036 wrap"])
def test_only_a_true_answer_sets_the_clock(tmp_path, model, unix_s):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(60)
        set_up(tmp_path, model, f'[wifi]\nssid = "home"\nntp = "127.0.0.1"\nntp_port = {server.getsockname()[1]}')
        with running(tmp_path) as (_, terminal):
            server.recv(48)  # goes unanswered
            wait_until(lambda: "no time from 127.0.0.1" in terminal.reading().get("problem", ""))
            assert terminal.reading()["time"] is None

            def answer():
                request, board = server.recvfrom(48)
                wrong_s = unix_s - 10**6
                for forged in (
                    reply(bytes(48), wrong_s),
                    reply(request, wrong_s, first=0xE4),  # not synchronised
                    reply(request, wrong_s, stratum=0),  # "go away"
                ):
                    server.sendto(forged, board)
                server.sendto(reply(request, unix_s), board)

            answer()
            wait_until(lambda: terminal.reading()["time"] and "problem" not in terminal.reading())
    assert 0 <= next(filter(None, (r["time"] for r in terminal.messages("reading")))) - unix_s < 5
