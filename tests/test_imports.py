"""Imports run one way. Those inside functions and those only for types count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

_ROOT = Path(__file__).parents[1]
_MAY_IMPORT = {
    "nilmcore": set(),
    "nilmformats": {"nilmcore"},
    "metering": {"nilmcore"},
    "meter": {"metering", "nilmcore"},
    "micronilm": {"metering", "nilmcore", "nilmformats"},
}
# Each of the host's folders and top modules may import only those before it.
_HOST_LAYERS = [
    *("errors", "wording", "files", "jit", "progress", "mqtt", "profiles", "settings"),
    *("table", "home", "households", "importing", "discovery", "training", "models", "scoring", "reporting", "live"),
    *("board", "simulator", "service", "cli", "__main__"),
]
_HARDWARE = {"bluetooth", "gc", "machine", "network", "os", "select", "socket", "time"}


@pytest.fixture(scope="module")
def imports():
    """For each of the project's modules, all that it imports."""
    paths = {}
    for root, folder in ("firmware", ""), ("formats", ""), ("host", ""), ("", "tools"):
        for path in (_ROOT / root / folder).rglob("*.py"):
            paths[".".join(path.relative_to(_ROOT / root).with_suffix("").parts).removesuffix(".__init__")] = path
    found = {name: set() for name in paths}
    for name, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{name} has a relative import"
                members = (f"{node.module}.{alias.name}" for alias in node.names)
                found[name] |= {member if member in paths else node.module for member in members}
    return found


def package_of(module):
    return module.partition(".")[0]


def test_there_is_no_circle(imports):
    assert set(TopologicalSorter(imports).static_order()) > {"meter.loop", "micronilm.cli.main", "tools.soak.board"}


def test_a_package_imports_only_those_below_it(imports):
    upward = [
        (module, imported)
        for module in imports
        for imported in imports[module] & imports.keys()
        if package_of(module) != "tools"
        and package_of(imported) not in {package_of(module), *_MAY_IMPORT[package_of(module)]}
        and not module.startswith("micronilm.simulator.")  # it is the board's other half
    ]
    assert upward == []


def test_the_hosts_folders_import_only_those_below_them(imports):
    layers = {name: _HOST_LAYERS.index(name.split(".")[1]) for name in imports if name.startswith("micronilm.")}
    assert [(name, other) for name in layers for other in imports[name] if layers.get(other, 0) > layers[name]] == []


def test_metering_and_the_core_touch_no_hardware_clock_or_file_system(imports):
    portable = [module for module in imports if package_of(module) in ("metering", "nilmcore")]
    assert portable and [module for module in portable if imports[module] & _HARDWARE] == []
