"""Runs the whole firmware in a board's memory under each load in turn, and reports what the radio was left."""

import argparse
from pathlib import Path

import numpy as np

import micronilm
from micronilm.board.payload import Payload
from micronilm.models.methods import DEFAULT_METHOD, Method
from micronilm.profiles import DEFAULT_BOARD, board_names, load_board
from micronilm.table.frames import period_of
from tools.datasets import recording
from tools.heap.bench import Bench, Life
from tools.heap.loads import LOADS, flood, lives_under, metering


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--board", choices=board_names(), default=DEFAULT_BOARD)
    parser.add_argument("--table", type=Path, help="default: the recording houses/redd1")
    parser.add_argument("--model", type=Path, help="default: one compiled from the table")
    parser.add_argument("--method", type=Method, choices=Method, default=DEFAULT_METHOD)
    parser.add_argument("--delay-s", type=int, default=0)
    parser.add_argument("--discovery", action="store_true", help="run with no model")
    parser.add_argument("--radio", choices=["mqtt", "ble"], action="append", help="default: mqtt")
    parser.add_argument("--hours", type=float, default=0.1, help="of metering, after the loads")
    parser.add_argument("--set-aside", type=int, default=0, metavar="BYTES", help="of Python's heap, to try its room")
    arguments = parser.parse_args()
    house = micronilm.read_table(arguments.table or recording("houses/redd1"))
    if arguments.discovery:
        model = Payload.blank(None, 50, "real").data
    elif arguments.model:
        model = arguments.model.read_bytes()
    else:
        model = micronilm.compile(house, method=arguments.method, board=arguments.board, delay_s=arguments.delay_s).data
    mains_w = np.repeat(house["mains"].to_numpy(), period_of(house["time"].to_numpy()))
    radios, board = arguments.radio or ["mqtt"], load_board(arguments.board)
    print(f"{board.name} with {' and '.join(radios)}, from a file of {len(model):,} bytes")
    print(f"{'':24}{'Python heap':>13}{'Machine code':>14}{'Radio':>11}")
    with Bench(board, model, radios, mains_w=mains_w, set_aside_bytes=arguments.set_aside) as bench:
        lives = {load.__name__: lives_under(load, bench) for load in LOADS if "mqtt" in radios}
        status = metering(bench, round(3600 * arguments.hours))
        lives["metering"] = [bench.stop()]
    for name, under_it in lives.items():
        _print_row(name, under_it)
    print(f"`status` gives `lowest_heap` {status['lowest_heap']:,} and `free_heap` {status['free_heap']:,}.")
    lives.pop(flood.__name__, None)
    raise SystemExit(not all(life.fits for under_it in lives.values() for life in under_it))


def _print_row(name: str, lives: list[Life]) -> None:
    heap_bytes, radio_bytes = max(life.heap_bytes for life in lives), min(life.radio_bytes for life in lives)
    troubles = {trouble for life in lives for trouble in life.troubles}
    print(f"{name.replace('_', ' '):24}{heap_bytes:13,}{lives[-1].code_bytes:14,}{radio_bytes:11,}", *troubles)


main()
