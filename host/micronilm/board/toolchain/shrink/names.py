"""Gives short names to what only one module can see."""

import ast
from collections.abc import Iterable
from string import ascii_lowercase

_NAME_FIELDS = {ast.Name: "id", ast.arg: "arg", ast.Attribute: "attr", ast.FunctionDef: "name"}


def shorten_names(module: ast.Module) -> None:
    _shorten_private(module)
    for node in module.body:
        for member in node.body if isinstance(node, ast.ClassDef) else [node]:
            if isinstance(member, ast.FunctionDef):
                _shorten_parameters(member)


def _shorten_private(module: ast.Module) -> None:
    """A subclass keeps its own names, so that they cannot collide with those of a base in another module."""
    functions, data = [], []
    for node in module.body:
        if isinstance(node, ast.FunctionDef):
            functions.append(node.name)
        elif isinstance(node, ast.Assign):
            data += [target.id for target in node.targets if isinstance(target, ast.Name)]
        elif isinstance(node, ast.ClassDef) and not node.bases:
            functions += [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
            stores = (one for one in ast.walk(node) if isinstance(one, ast.Attribute))
            data += [one.attr for one in stores if isinstance(one.ctx, ast.Store)]
    private = [name for name in dict.fromkeys(functions + data) if name.startswith("_") and name[1:2].isalpha()]
    _rename(ast.walk(module), {name: f"_{number}" for number, name in enumerate(private)})


def _shorten_parameters(function: ast.FunctionDef) -> None:
    parameters = function.args.args
    inside = [*parameters, *(node for statement in function.body for node in ast.walk(statement))]
    required = [one.arg for one in parameters[: len(parameters) - len(function.args.defaults)] if one.arg != "self"]
    taken = {getattr(node, field, None) for node in inside for field in ("id", "arg", "name")}
    short = dict(zip(required, (letter for letter in ascii_lowercase if letter not in taken), strict=False))
    _rename((node for node in inside if not isinstance(node, ast.Attribute)), short)


def _rename(nodes: Iterable[ast.AST], short: dict[str, str]) -> None:
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            node.names = [short.get(name, name) for name in node.names]
        elif field := _NAME_FIELDS.get(type(node)):
            setattr(node, field, short.get(getattr(node, field), getattr(node, field)))
