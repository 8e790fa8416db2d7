"""Gives letters to the attributes of the firmware's classes. Two may share one if no class has both."""

import ast
import io
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, product
from string import ascii_letters

# What the firmware also calls on objects that are not its own.
_HARDWARE = "active config connect datetime feed poll sleep_ms sleep_us ticks_add ticks_diff ticks_ms ticks_us time"
_BUILT_IN = (str, bytearray, int, list, dict, set, array, OSError, io.BytesIO)


def attribute_letters(modules: list[ast.Module], kept: Iterable[str]) -> dict[str, str]:
    """Those that are `kept`, or are also spelled in a string or as a keyword, get none."""
    nodes = [node for module in modules for node in ast.walk(module)]
    records = [fields for node in nodes if (fields := fields_of(node))]
    spelled = {node.value for node in set(nodes).difference(*records) if isinstance(node, ast.Constant)}
    spelled |= {node.arg for node in nodes if isinstance(node, ast.keyword)}
    built_in = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    spelled |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) in built_in}
    spelled |= {*kept, *_HARDWARE.split(), *chain(*map(dir, _BUILT_IN))}
    classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
    kinds = [set(_attributes_of(node, classes)) for node in nodes if isinstance(node, ast.ClassDef)]
    kinds += [{str(field.value) for field in fields} for fields in records]
    added_from_outside = {store.attr for store in _stores(nodes) if ast.unparse(store.value) != "self"}  # to any class
    neighbours: dict[str, set[str]] = defaultdict(set)
    for kind in kinds:
        for name in kind:
            neighbours[name] |= kind | added_from_outside
    for name in added_from_outside & neighbours.keys():
        neighbours[name] = set(neighbours)
    letters: dict[str, str] = {}
    for name in sorted(neighbours.keys() - spelled):
        if not name.lstrip("_").isdigit() and not name.startswith("__"):
            taken = {letters.get(other, other) for other in neighbours[name]}
            letters[name] = next(short for short in _short_names() if short not in taken)
    return letters


def fields_of(node: ast.AST) -> list[ast.Constant]:
    """Of a call of `namedtuple`."""
    match node:
        case ast.Call(func=ast.Name(id="namedtuple"), args=[_, ast.Tuple(elts=fields)]):
            return [field for field in fields if isinstance(field, ast.Constant)]
    return []


def _attributes_of(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> Iterator[str]:
    for base in map(ast.unparse, node.bases):
        yield from _attributes_of(classes[base], classes) if base in classes else ()
    for member in node.body:
        match member:
            case ast.FunctionDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
                yield name
            case ast.Assign(targets=targets):
                yield from map(ast.unparse, targets)
    yield from (store.attr for store in _stores(ast.walk(node)) if ast.unparse(store.value) == "self")


def _stores(nodes: Iterable[ast.AST]) -> Iterator[ast.Attribute]:
    return (node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store))


def _short_names() -> Iterator[str]:
    return chain(ascii_letters, map("".join, product("XYZ", ascii_letters)))
