"""What the linker takes for granted. Whatever deploys to a simulated board runs what it makes."""

import ast
import sys
from pathlib import Path

import pytest

from micronilm.board.toolchain.attributes import attribute_letters
from micronilm.board.toolchain.linker import linked, short_attributes, short_names
from micronilm.board.toolchain.modules import OVERLAYS, RESIDENT, firmware_modules, part_of
from micronilm.board.toolchain.mpy import firmware_files
from micronilm.profiles import load_board
from micronilm.simulator.standins import chip, house
from tools.machine_code.kernels import kernels_in

ON_THE_CHIP = {"bluetooth", "cryptolib", "deflate", "esp32", "machine", "micropython", "network", "tls", "vfs"}
KERNEL_COST_BYTES = 32  # beyond its code: release 0.2.0's took 17,008 bytes of the official image for 16,094


@pytest.fixture(scope="module")
def kernels():
    return {path[:-4].replace("/", "."): kernels_in(content) for path, content in firmware_files("xtensawin").items()}


def imported_at_the_top(part):
    return {node.module for node in ast.parse(linked()[part]).body if isinstance(node, ast.ImportFrom)} & set(linked())


def test_each_part_has_modules_and_a_name_that_no_built_in_module_has():
    assert set(linked()) == {*RESIDENT, *OVERLAYS} and not set(linked()) & (ON_THE_CHIP | sys.stdlib_module_names)
    listed = " ".join((RESIDENT | OVERLAYS).values()).split()
    assert all(any(f"{module}.".startswith(f"{name}.") for module in firmware_modules()) for name in listed)


def test_no_overlay_has_machine_code_or_is_held_by_a_resident_part(kernels):
    """An ESP32 would keep the code, and take more memory each time that it is loaded."""
    assert [part for part in OVERLAYS if kernels[part]] == []
    assert [part for part in RESIDENT if imported_at_the_top(part) & set(OVERLAYS)] == []


@pytest.mark.parametrize("parts", ["decoding trees lookahead", "decoding paper", "discovery"])
def test_each_modes_machine_code_fits_the_classic_chips_memory_for_it(kernels, parts):
    loaded = [code for part in f"meter.main measuring metering wifi ble {parts}".split() for code in kernels[part]]
    assert 4000 < sum(len(code) + KERNEL_COST_BYTES for code in loaded) <= load_board("esp32").code_only_bytes


def test_a_part_is_loaded_where_it_is_used_but_never_in_a_step():
    assert not imported_at_the_top("startup") & {"wifi", "ble", "discovery", "trees", "metering"}
    for source in linked().values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.FunctionDef) and "micropython" in str(list(map(ast.unparse, node.decorator_list))):
                assert "__import__" not in ast.unparse(node)


def test_no_short_name_is_hidden_where_it_is_used():
    for part, source in linked().items():
        tree = ast.parse(source)
        shared = {alias.asname for node in tree.body if isinstance(node, ast.ImportFrom) for alias in node.names}
        shared |= set(short_names()[part])
        for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
            stores = (node for node in ast.walk(function) if isinstance(getattr(node, "ctx", None), ast.Store))
            assert not shared & {getattr(node, "id", "") for node in stores}, (part, function.name)
        for body in (node.body for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
            evaluated = [one for node in body for one in (node.args.defaults if hasattr(node, "args") else [node])]
            names = [node for one in evaluated for node in ast.walk(one) if isinstance(node, ast.Name)]
            own = {getattr(node, "name", "") for node in body} | {n.id for n in names if isinstance(n.ctx, ast.Store)}
            assert not own & {node.id for node in names if isinstance(node.ctx, ast.Load)}, part


def test_attributes_share_a_letter_only_across_classes_and_keep_what_is_spelled_out():
    source = """
import os
Pair = namedtuple("Pair", ("left", "right"))
class Base:
    shared = 1
    def __init__(self): self.own = self.asked_for = self.append = self.getcwd = os.getcwd()
class Derived(Base):
    def method(self, other): other.added = getattr(self, "asked_for")
class Other:
    def added(self): pass
"""
    letters = attribute_letters([ast.parse(source)], [])
    assert set(letters) == {"left", "right", "shared", "own", "method", "added"}
    assert len({letters[name] for name in ("shared", "own", "method", "added")}) == 4
    assert letters["left"] != letters["right"] and len(set(letters.values())) == 4


def test_no_shortened_attribute_is_one_of_the_hardwares():
    kinds = chip.Machine, chip.Network, chip.Bluetooth, house.House
    sockets = (Path(__file__).parents[4] / "tools/board/fake_network.py").read_text()
    names = {name for kind in kinds for name in vars(kind)}
    names |= {node.name for node in ast.walk(ast.parse(sockets)) if isinstance(node, ast.FunctionDef)}
    assert len(short_attributes()) > 100 and not {name for name in names if name[0] != "_"} & set(short_attributes())


def test_a_new_module_joins_the_part_of_its_package():
    assert [part_of(name) for name in ("metering.new", "nilmcore.model.trees.new")] == ["metering", "trees"]
