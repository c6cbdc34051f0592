"""Puts probes into a file's syntax tree. Line numbers stay as they are.

A site is a statement, or a part of an expression that may be skipped. Its probe sets one byte. Each function is also
put inside a `try`, which shows its exceptions to the hook and raises them again.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator
from types import CodeType

MAX_CONSTANTS_PER_SITE = 32
MAX_TEXT = 100
# These compile a function anew or send it to another process, where a probe would fail.
TAKES_FUNCTIONS_APART = re.compile(
    rb"^\s*(from|import) +(numba|triton|taichi|joblib|cloudpickle|dill|ray|dask|pyspark|modal)\b|\.jit\b", re.MULTILINE
)
MATCHING_METHODS = {"startswith", "endswith", "match", "fullmatch", "search", "find", "removeprefix", "removesuffix"}

Constant = str | int | float


def rewrite(source: bytes, path: str, hits: str) -> tuple[CodeType, list[dict[str, object]]]:
    """`hits` is the name by which the probes know the file's bytes."""
    if TAKES_FUNCTIONS_APART.search(source):
        raise ValueError("this file cannot take probes")

    tree = ast.parse(source, path)
    rewriter = Rewriter(hits, Constants(tree))
    tree.body = rewriter.block(tree.body)
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True), rewriter.sites


class Constants:
    """Finds the values that code compares with, also behind the names that the same file gives them."""

    def __init__(self, tree: ast.Module) -> None:
        self.named: dict[str, list[Constant]] = {}
        for node in ast.walk(tree):
            if name := assigned_name(node):
                self.named.setdefault(name, []).extend(list(self.values_of(getattr(node, "value", None))))

    def values_of(self, node: ast.AST | None) -> Iterator[Constant]:
        match node:
            case ast.Constant(value=str(text)) if len(text) <= MAX_TEXT and text.isprintable():
                yield text.removeprefix("^").removesuffix("$")
            case ast.Constant(value=int(number) | float(number)) if not isinstance(number, bool):
                if abs(number) < 2**53 and math.isfinite(number):
                    yield number
            case ast.UnaryOp(op=ast.USub()):
                yield from (-value for value in self.values_of(node.operand) if not isinstance(value, str))
            case ast.Tuple() | ast.List() | ast.Set():
                yield from (value for item in node.elts for value in self.values_of(item))
            case ast.Dict():
                yield from (value for key in node.keys for value in self.values_of(key))
            case ast.Call(func=ast.Name(id="set" | "frozenset" | "range") | ast.Attribute(attr="compile")):
                yield from (value for argument in node.args for value in self.values_of(argument))
            case ast.Attribute(attr="value"):
                yield from self.values_of(node.value)
            case ast.Name(id=name) | ast.Attribute(attr=name):
                yield from self.named.get(name, [])[:MAX_CONSTANTS_PER_SITE]

    def compared_in(self, node: ast.AST) -> Iterator[Constant]:
        """Those of the node's own expressions, without the statements inside it."""
        operands: list[ast.expr] = []
        match node:
            case ast.Compare():
                operands = [node.left, *node.comparators]
            case ast.Call(func=ast.Attribute(attr=method, value=receiver)) if method in MATCHING_METHODS:
                operands = [receiver, *node.args[:1]]
            case ast.Call(func=ast.Attribute(attr="get", value=table)) | ast.Subscript(value=table):
                operands = [table]
            case ast.MatchValue():
                operands = [node.value]
            # Another file may compare with this one's named constants.
            case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value) if assigned_name(node).isupper():
                operands = [value]

        for operand in operands:
            yield from self.values_of(operand)
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.stmt):
                yield from self.compared_in(child)


def assigned_name(node: ast.AST) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""


class Rewriter:
    def __init__(self, hits: str, constants: Constants) -> None:
        self.hits = hits
        self.constants = constants
        self.sites: list[dict[str, object]] = []

    def add_site(self, node: ast.stmt | ast.expr) -> int:
        constants = list(dict.fromkeys(self.constants.compared_in(node)))
        self.sites.append({"line": node.lineno, "constants": constants[:MAX_CONSTANTS_PER_SITE]})
        return len(self.sites) - 1

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        probed = []
        for statement in statements:
            if not runs_nothing(statement):
                probed.append(parse_at(statement, f"{self.hits}[{self.add_site(statement)}] = 1"))
            self.descend(statement)
            probed.append(statement)
        return probed

    def descend(self, node: ast.AST) -> None:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = watched(self.block(node.body))
        elif isinstance(node, ast.ClassDef):
            # Fields stay as they are, since a metaclass sees each name that is looked up among them.
            for member in node.body:
                if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                    self.descend(member)
        elif isinstance(node, ast.BoolOp):
            self.descend(node.values[0])
            node.values[1:] = [self.operand(value) for value in node.values[1:]]
        elif isinstance(node, ast.IfExp):
            self.descend(node.test)
            node.body, node.orelse = self.operand(node.body), self.operand(node.orelse)
        else:
            self.descend_into_fields(node)

        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, parse_at(node.body[0], "__mcproof_exception__(True)"))

    def descend_into_fields(self, node: ast.AST) -> None:
        for name, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            if children and isinstance(children[0], ast.stmt):
                setattr(node, name, self.block(children))
            elif name != "annotation":
                for child in children:
                    if isinstance(child, ast.AST):
                        self.descend(child)

    def operand(self, node: ast.expr) -> ast.expr:
        probe = parse_at(node, f"{self.hits}.__setitem__({self.add_site(node)}, 1)")
        assert isinstance(probe, ast.Expr)
        self.descend(node)
        return ast.copy_location(ast.BoolOp(ast.Or(), [probe.value, node]), node)


def runs_nothing(statement: ast.stmt) -> bool:
    """No probe may come before a docstring or an import from `__future__`."""
    match statement:
        case ast.Expr(value=ast.Constant()) | ast.ImportFrom(module="__future__") | ast.Global() | ast.Nonlocal():
            return True
    return False


def watched(body: list[ast.stmt]) -> list[ast.stmt]:
    docstring = body[:1] if runs_nothing(body[0]) else []
    if len(body) == len(docstring):
        return body

    guard = parse_at(body[-1], "try: pass\nexcept: __mcproof_exception__(False); raise")
    assert isinstance(guard, ast.Try)
    guard.body = body[len(docstring) :]
    return [*docstring, guard]


def parse_at(place: ast.AST, source: str) -> ast.stmt:
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, place)
    return statement
