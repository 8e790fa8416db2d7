"""Edits a firmware module so that it takes less of a board's heap, and does the same.

MicroPython keeps every distinct name in RAM for good, in pools that double in size. So the names that nothing
outside a module can see are replaced by a few short ones that all modules share. Functions keep theirs, for tracebacks.

The firmware has two rules to keep: pass by keyword only a parameter that has a default, and leave `_private` data to
the class that sets it.
"""

import ast
from collections.abc import Iterable, Iterator
from string import ascii_lowercase

_HOST_ONLY = "sys.implementation.name != 'micropython'"

_Edit = tuple[int, int, str, str]  # line, first byte, the old name and the new


def shrunk(source: str) -> str:
    module = ast.parse(source)
    edits = list(_private_attributes(module))
    for node in module.body:
        for member in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(member, ast.FunctionDef):
                edits += _parameters(member)
    lines = source.encode().split(b"\n")
    for line, start, old, new in sorted(edits, reverse=True):
        lines[line - 1] = lines[line - 1][:start] + new.encode() + lines[line - 1][start + len(old) :]
    for node in module.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == _HOST_ONLY and not node.orelse:
            for line in range(node.lineno - 1, node.end_lineno or 0):
                lines[line] = b""
    return b"\n".join(lines).decode()


def _private_attributes(module: ast.Module) -> Iterator[_Edit]:
    """A subclass keeps its own, so that they cannot collide with its base's."""
    private = {
        node.attr
        for owner in module.body
        if isinstance(owner, ast.ClassDef) and not owner.bases
        for node in ast.walk(owner)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr.startswith("_")
    }
    nodes = list(ast.walk(module))
    private -= _spelled(nodes, "id", "name") | _spelled(_in_f_strings(nodes), "attr")
    short = {name: f"_{number}" for number, name in enumerate(sorted(private))}
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in short:
            yield node.end_lineno or 0, (node.end_col_offset or 0) - len(node.attr), node.attr, short[node.attr]


def _parameters(function: ast.FunctionDef) -> Iterator[_Edit]:
    parameters = function.args.args
    nodes = [*parameters, *(node for statement in function.body for node in ast.walk(statement))]
    kept = {"self"} | _spelled(nodes, "name") | _spelled(_in_f_strings(nodes), "id")
    kept.update(name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names)
    required = [one.arg for one in parameters[: len(parameters) - len(function.args.defaults)] if one.arg not in kept]
    free = sorted(set(ascii_lowercase) - _spelled(nodes, "id", "arg", "name"))
    short = dict(zip(required, free, strict=False))
    for node in nodes:
        if (
            isinstance(node, ast.Name | ast.arg)
            and (name := node.id if isinstance(node, ast.Name) else node.arg) in short
        ):
            yield node.lineno, node.col_offset, name, short[name]


def _in_f_strings(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    """Python 3.11 does not say reliably where these are, so their names are left alone."""
    return [inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)]


def _spelled(nodes: Iterable[ast.AST], *fields: str) -> set[str]:
    return {getattr(node, field, None) or "" for node in nodes for field in fields}
