"""Rewrites a firmware module so that it takes less of a board's heap, and does the same.

MicroPython keeps every distinct name in RAM for good, in pools that double in size. So the names that nothing
outside a module can see are replaced by a few short ones that all modules share. Functions keep theirs, for tracebacks.

The firmware has two rules to keep: pass by keyword only a parameter that has a default, and leave `_private` data to
the class that sets it.
"""

import ast
from string import ascii_lowercase

_HOST_ONLY = "sys.implementation.name != 'micropython'"


def shrunk(source: str) -> str:
    module = ast.parse(source)
    module.body = [node for node in module.body if not (isinstance(node, ast.If) and _is_host_only(node))]
    _shorten_private_attributes(module)
    for node in module.body:
        for member in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(member, ast.FunctionDef):
                _shorten_parameters(member)
    return ast.unparse(module)


def _is_host_only(node: ast.If) -> bool:
    return ast.unparse(node.test) == _HOST_ONLY and not node.orelse


def _shorten_private_attributes(module: ast.Module) -> None:
    """A subclass keeps its own, so that they cannot collide with its base's."""
    private = {
        node.attr
        for owner in module.body
        if isinstance(owner, ast.ClassDef) and not owner.bases
        for node in ast.walk(owner)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and node.attr.startswith("_")
    }
    private -= {node.name for node in ast.walk(module) if isinstance(node, ast.FunctionDef)}
    private -= {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}  # a default set in the class body
    short = {name: f"_{number}" for number, name in enumerate(sorted(private))}
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute):
            node.attr = short.get(node.attr, node.attr)


def _shorten_parameters(function: ast.FunctionDef) -> None:
    parameters = function.args.args
    required = [one.arg for one in parameters[: len(parameters) - len(function.args.defaults)] if one.arg != "self"]
    inside = [*parameters, *(node for statement in function.body for node in ast.walk(statement))]
    taken = {getattr(node, field, None) for node in inside for field in ("id", "arg", "name")}
    short = dict(zip(required, (letter for letter in ascii_lowercase if letter not in taken), strict=False))
    for node in inside:
        if isinstance(node, ast.Name):
            node.id = short.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = short.get(node.arg, node.arg)
        elif isinstance(node, ast.Nonlocal):
            node.names = [short.get(name, name) for name in node.names]
