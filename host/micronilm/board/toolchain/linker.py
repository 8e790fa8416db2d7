"""Joins the firmware's modules into their parts, so that its source can import whatever it uses at the top.

A name from another part is fetched where it is used, and so loads that part only then. The exceptions are imported
once: names from the core, and those that a kernel or a module's own top level uses.

The modules of a part share one namespace, in which all have short names: MicroPython keeps every name for good.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from graphlib import TopologicalSorter
from itertools import chain, count
from string import ascii_uppercase
from typing import NamedTuple

from micronilm.board.toolchain.attributes import attribute_letters, fields_of
from micronilm.board.toolchain.modules import CORE, KEEP_NAMES, OVERLAYS, firmware_modules, part_of
from micronilm.board.toolchain.shrink import shrunk, unparsed

_OVERLAY_MARK = "OVERLAY = True"  # meter/heap.py looks for it
_Scope = ast.FunctionDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Symbol(NamedTuple):
    module: str
    name: str  # "" for the module itself


@cache
def linked(joined: bool = True) -> dict[str, str]:
    """The source of each file, by its dotted name. Unless `joined`, each module stays a file, with its public names."""
    return {name: file.source() for name, file in _files(joined).items()}


def short_names() -> dict[str, dict[str, Symbol]]:
    """For each part, what the names in a board's traceback stand for."""
    return {name: {short: symbol for symbol, short in file.names.items()} for name, file in _files(True).items()}


@cache
def short_attributes() -> dict[str, str]:
    kept = (name for module in KEEP_NAMES for name in _definitions(module))
    return attribute_letters(list(map(_parsed, firmware_modules())), kept)


def _files(joined: bool) -> dict[str, "_File"]:
    uses = {module: {symbol.module for symbol in _imports(module).values()} for module in firmware_modules()}
    members = defaultdict(list)
    for module in TopologicalSorter({module: sorted(used) for module, used in uses.items()}).static_order():
        members[part_of(module) if joined else module].append(module)
    homes: dict[str, _File] = {}
    for name, modules in members.items():
        homes |= dict.fromkeys(modules, _File(name, modules, homes, joined))
    return {file.name: file for file in homes.values()}


class _File:
    def __init__(self, name: str, modules: list[str], homes: dict[str, "_File"], joined: bool) -> None:
        """`homes` will hold each module's file."""
        self.name, self._modules, self._homes = name, modules, homes
        self._free_names = _short_names(modules, joined)
        self.attributes = short_attributes() if joined else {}
        self._imported: dict[Symbol, str] = {}
        self.names = {
            Symbol(module, name): name if self._keeps(module, name, joined) else next(self._free_names)
            for module in modules
            for name in _definitions(module)
        }

    def source(self) -> str:
        bodies = [_Resolver(module, self).visit(_parsed(module)).body for module in self._modules]
        statements = [statement for body in bodies for statement in body]
        heading = [unparsed(one) for one in statements if isinstance(one, ast.Import | ast.ImportFrom)]
        for symbol, name in self._imported.items():
            home = self._homes[symbol.module]
            heading.append(f"from {home.name} import {home.names[symbol]} as {name}")
        heading += [_OVERLAY_MARK] * (part_of(self._modules[0]) in OVERLAYS)
        rest = [unparsed(one) for one in statements if not isinstance(one, ast.Import | ast.ImportFrom)]
        return "\n".join([*dict.fromkeys(heading), *rest, ""])

    def reference(self, symbol: Symbol, may_wait: bool) -> ast.expr:
        home = self._homes[symbol.module]
        fetch = f"__import__({home.name!r}{', 0, 0, 1' * ('.' in home.name)})"  # the last asks for no parent package
        if not symbol.name:
            assert symbol.module in KEEP_NAMES, f"{symbol.module} is used as an object, so it must keep its names"
            return ast.parse(fetch, mode="eval").body
        if home is self:
            return ast.Name(self.names[symbol])
        if may_wait and part_of(symbol.module) not in (CORE, part_of(self._modules[0])):
            return ast.parse(f"{fetch}.{home.names[symbol]}", mode="eval").body
        if symbol not in self._imported:
            self._imported[symbol] = next(self._free_names)
        return ast.Name(self._imported[symbol])

    @staticmethod
    def _keeps(module: str, name: str, joined: bool) -> bool:
        return not joined or (module in KEEP_NAMES and not name.startswith("_"))


class _Resolver(ast.NodeTransformer):
    """Spells each of a module's global names as its file does, and drops its imports of the firmware."""

    def __init__(self, module: str, file: _File) -> None:
        self._module, self._file = module, file
        self._symbols = _imports(module) | {name: Symbol(module, name) for name in _definitions(module)}
        self._locals: set[str] = set()
        self._may_wait = False

    def visit(self, node: ast.AST) -> ast.Module:
        outside = self._locals, self._may_wait
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.col_offset:
            node.name = self._file.names[Symbol(self._module, node.name)]
        if isinstance(node, ast.ClassDef):
            self._shorten_members(node)
        for field in fields_of(node):
            field.value = self._attribute(str(field.value))
        if isinstance(node, _Scope | ast.ClassDef):
            self._locals = self._locals | _stored_in(node)
        if isinstance(node, ast.FunctionDef):
            self._may_wait = not any("micropython" in ast.unparse(one) for one in node.decorator_list)
        try:
            return super().visit(node)  # type: ignore[no-any-return]
        finally:
            self._locals, self._may_wait = outside

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        return ast.Pass() if any(_imported_by(node)) else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        symbol = self._symbol_of(node)
        return self._file.reference(symbol, self._may_wait) if symbol else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._symbol_of(node.value)
        if owner and not owner.name:
            return self._file.reference(_origin(Symbol(owner.module, node.attr)), self._may_wait)
        node.attr = self._attribute(node.attr)
        return self.generic_visit(node)

    def _attribute(self, name: str) -> str:
        return self._file.attributes.get(name, name)

    def _shorten_members(self, node: ast.ClassDef) -> None:
        for member in node.body:
            if isinstance(member, ast.FunctionDef):
                member.name = self._attribute(member.name)
            else:
                for name in (one for one in ast.walk(member) if isinstance(one, ast.Name)):
                    name.id = self._attribute(name.id) if isinstance(name.ctx, ast.Store) else name.id

    def _symbol_of(self, node: ast.expr) -> Symbol | None:
        return self._symbols.get(node.id) if isinstance(node, ast.Name) and node.id not in self._locals else None


def _parsed(module: str) -> ast.Module:
    return ast.parse(shrunk(firmware_modules()[module].read_text(encoding="utf-8")))


@cache
def _definitions(module: str) -> list[str]:
    return [name for statement in _parsed(module).body for name in _bound_by(statement)]


@cache
def _imports(module: str) -> dict[str, Symbol]:
    """Of the firmware, wherever in the module they stand."""
    statements = (node for node in ast.walk(_parsed(module)) if isinstance(node, ast.ImportFrom))
    return {name: _origin(symbol) for statement in statements for name, symbol in _imported_by(statement)}


def _imported_by(statement: ast.ImportFrom) -> Iterator[tuple[str, Symbol]]:
    for alias in statement.names:
        if (whole := f"{statement.module}.{alias.name}") in firmware_modules():
            yield alias.asname or alias.name, Symbol(whole, "")
        elif statement.module in firmware_modules():
            yield alias.asname or alias.name, Symbol(statement.module, alias.name)


def _origin(symbol: Symbol) -> Symbol:
    is_defined_there = not symbol.name or symbol.name in _definitions(symbol.module)
    return symbol if is_defined_there else _imports(symbol.module)[symbol.name]


def _bound_by(node: ast.AST) -> Iterator[str]:
    """The names that it binds in the scope that it stands in, imports aside."""
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.arg(arg=name):
            yield name
        case ast.Name(id=name, ctx=ast.Store()) | ast.ExceptHandler(name=str(name)):
            yield name
    if not isinstance(node, _Scope | ast.ClassDef):
        for child in ast.iter_child_nodes(node):
            yield from _bound_by(child)


def _stored_in(scope: ast.AST) -> set[str]:
    """A class's own names hide nothing from its methods, so of those only the assigned ones count."""
    children = ast.iter_child_nodes(scope)
    if isinstance(scope, ast.ClassDef):
        children = (child for child in children if not isinstance(child, ast.FunctionDef))
    return {name for child in children for name in _bound_by(child)}


def _short_names(modules: list[str], joined: bool) -> Iterator[str]:
    """Those that private attributes have anyway come first. No local variable is spelled like any of them."""
    taken = set() if joined else set(_definitions(modules[0]))
    numbered = (f"_{number}" for number in count())
    return (name for name in chain(ascii_uppercase, numbered) if name not in taken)
