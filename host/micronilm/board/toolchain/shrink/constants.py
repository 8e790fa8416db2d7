"""Replaces the firmware's integer constants by their values, across modules, which `const()` cannot do."""

import ast
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from micronilm.board.toolchain.modules import FIRMWARE_PACKAGES

_SMALL_INTS = range(1 << 30)  # a larger one is an object on the heap, which is better shared


def inline_constants(module: ast.Module) -> dict[str, int]:
    """Returns them as the module spells them: `NAME`, or `other.NAME`."""
    inliner = _Inliner()
    inliner.visit(module)
    return inliner.known


@cache
def _constants_of(name: str) -> dict[str, int]:
    package, *parts = name.split(".")
    spec = find_spec(package)
    assert spec and spec.origin
    path = Path(spec.origin).parent.joinpath(*parts).with_suffix(".py")
    if not path.is_file():
        return {}
    module = ast.parse(path.read_bytes())
    module.body = [node for node in module.body if isinstance(node, ast.ImportFrom | ast.Assign)]
    return inline_constants(module)


class _Inliner(ast.NodeTransformer):
    def __init__(self) -> None:
        self.known: dict[str, int] = {}

    def visit_Module(self, node: ast.Module) -> ast.AST:
        """Imports and constants first, since a function may use one that is defined below it."""
        node.body = [self.visit(one) if isinstance(one, ast.ImportFrom) else self._defined(one) for one in node.body]
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.module and node.module.partition(".")[0] in FIRMWARE_PACKAGES:
            constants = _constants_of(node.module)
            for alias in node.names:
                spelling = alias.asname or alias.name
                if alias.name in constants:
                    self.known[spelling] = constants[alias.name]
                for name, value in _constants_of(f"{node.module}.{alias.name}").items():
                    self.known[f"{spelling}.{name}"] = value
            node.names = [alias for alias in node.names if alias.name not in constants]
        return node if node.names else ast.Pass()

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(self.known[node.id]) if node.id in self.known else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        spelling = ast.unparse(node)
        return ast.Constant(self.known[spelling]) if spelling in self.known else self.generic_visit(node)

    def _defined(self, node: ast.stmt) -> ast.stmt:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)]) if name.isupper():
                node.value = self.visit(node.value)
                with suppress(NameError):  # it is made of more than constants
                    value = eval(ast.unparse(node.value), {"__builtins__": {}, "const": int})
                    if type(value) is int and value in _SMALL_INTS:
                        self.known[name] = value
                        return ast.Pass()
        return node
