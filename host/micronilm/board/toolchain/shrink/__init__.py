"""Rewrites a firmware module so that it takes less of a board's heap, and does the same.

MicroPython keeps every distinct name in RAM for good, in pools that double in size. So integer constants become their
values, and the names that nothing outside a module can see become a few short ones that all modules share.

The firmware has two rules to keep: pass by keyword only a parameter that has a default, and leave whatever is
`_private` to its own module. It imports its own modules with `from`.
"""

import ast
from functools import cache

from micronilm.board.toolchain.shrink.constants import inline_constants
from micronilm.board.toolchain.shrink.names import shorten_names

_HOST_ONLY = "sys.implementation.name != 'micropython'"


@cache
def shrunk(source: str) -> str:
    module = ast.parse(source)
    module.body = [node for node in module.body if not _is_host_only(node)]
    inline_constants(module)
    shorten_names(module)
    return unparsed(module)


def unparsed(node: ast.AST) -> str:
    return ast.unparse(ast.fix_missing_locations(_Spelling().visit(node)))


def _is_host_only(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == _HOST_ONLY and not node.orelse


class _Spelling(ast.NodeTransformer):
    """The two things that `ast.unparse` would spell in a way that does not suit MicroPython."""

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        """`a, b = b, a` allocates nothing, but `a, b = (b, a)` does."""
        self.generic_visit(node)
        if isinstance(node.value, ast.Tuple) and node.value.elts:
            node.value = ast.Name(ast.unparse(node.value)[1:-1])
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """Newer Pythons nest quotes in an f-string. This is the call that MicroPython makes of one anyway."""
        template, values = "", []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                conversion = "!" + chr(part.conversion) if part.conversion >= 0 else ""
                spec = ":" + ast.unparse(part.format_spec)[2:-1] if part.format_spec else ""
                template += "{" + conversion + spec + "}"
                values.append(self.visit(part.value))
            else:
                template += ast.literal_eval(part).replace("{", "{{").replace("}", "}}")
        return ast.Call(ast.Attribute(ast.Constant(template), "format"), values, [])
