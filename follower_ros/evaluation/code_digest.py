"""A digest of all the code that a function can reach, so that an edit never meets old features.

It goes by names in the source, and imports nothing. Comments, docstrings, annotations and the
wording of errors do not count, nor do other definitions that merely share a file.
"""

import ast
import copy
import functools
import hashlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_PLAIN_BASES = {"NamedTuple", "Protocol"}
"""No library calls the methods of such a class, so one that is never named is never run."""


@functools.cache
def code_digest(*roots: Callable[..., Any]) -> str:
    """Of top-level functions and classes, and of what they use within their package."""
    search = _Search()
    for root in roots:
        search.name(root.__module__, root.__qualname__)
        for method in vars(root) if isinstance(root, type) else ():
            search.attribute(method)
    return hashlib.sha256(repr(sorted(search.finish())).encode()).hexdigest()[:32]


@dataclass
class _Source:
    definitions: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    imports: dict[str, list[tuple[str, str]]] = field(default_factory=lambda: defaultdict(list))
    """The module and the name from which each local name is taken."""
    effects: list[ast.stmt] = field(default_factory=list)
    """What else runs when it is imported."""


class _Search:
    """Methods, and the members of a module that is used whole, wait until their name turns up."""

    def __init__(self) -> None:
        self._reached: set[tuple[str, ast.AST]] = set()
        self._unread: list[tuple[str, ast.AST]] = []
        self._attributes: set[str] = set()
        self._waiting: dict[str, set[tuple[str, ast.AST]]] = defaultdict(set)

    def name(self, module: str, name: str) -> None:
        source = _source(module)
        for node in (*source.effects, *source.definitions.get(name, ())):
            self._reach(module, node)
        for origin, original in source.imports.get(name, ()):
            if _file(f"{origin}.{original}"):
                self._module(f"{origin}.{original}")
            else:
                self.name(origin, original)

    def finish(self) -> list[str]:
        code = []
        while self._unread:
            module, node = self._unread.pop()
            if isinstance(node, ast.ClassDef) and set(map(ast.unparse, node.bases)) <= _PLAIN_BASES:
                node = self._without_methods(module, node)
            code.append(ast.dump(node))
            for part in ast.walk(node):
                self._read(module, part)
        return code

    def _read(self, module: str, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self.name(module, node.id)
        elif isinstance(node, ast.Attribute):
            self.attribute(node.attr)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            # For getattr, and for "module:function" where another process is to run that.
            other, _, attribute = node.value.rpartition(":")
            if other.startswith("."):
                other = module.rpartition(".")[0] + other
            if re.fullmatch(rf"{_package(module)}(\.\w+)+", other):
                self._module(other)
            self.attribute(attribute)

    def _without_methods(self, module: str, node: ast.ClassDef) -> ast.ClassDef:
        kept = []
        for member in node.body:
            if isinstance(member, ast.FunctionDef) and not re.fullmatch("__.+__", member.name):
                self._await(member.name, module, member)
            else:
                kept.append(member)
        bare = copy.copy(node)
        bare.body = kept
        return bare

    def _module(self, module: str) -> None:
        for name, nodes in _source(module).definitions.items():
            for node in nodes:
                self._await(name, module, node)

    def _await(self, name: str, module: str, node: ast.AST) -> None:
        if name in self._attributes:
            self._reach(module, node)
        else:
            self._waiting[name].add((module, node))

    def attribute(self, name: str) -> None:
        self._attributes.add(name)
        for waiting in self._waiting.pop(name, ()):
            self._reach(*waiting)

    def _reach(self, module: str, node: ast.AST) -> None:
        if (module, node) not in self._reached:
            self._reached.add((module, node))
            self._unread.append((module, node))


class _Bare(ast.NodeTransformer):
    """Takes out what cannot change a result."""

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return None
        for name in {"annotation", "returns", "exc"}.intersection(node._fields):
            setattr(node, name, None)
        return self.generic_visit(node)


@functools.cache
def _source(module: str) -> _Source:
    source, path = _Source(), _file(module)
    if path is None:
        return source
    tree = _Bare().visit(ast.parse(path.read_bytes()))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and _package(node.module or "") == _package(module):
            for alias in node.names:
                source.imports[alias.asname or alias.name].append((node.module or "", alias.name))
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            source.definitions[node.name].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                for name in (one.id for one in ast.walk(target) if isinstance(one, ast.Name)):
                    source.definitions[name].append(node)
        elif not all(map(_only_imports, ast.walk(node))):
            source.effects.append(node)
    return source


def _only_imports(node: ast.AST) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom | ast.If) or not isinstance(node, ast.stmt)


def _package(module: str) -> str:
    return module.partition(".")[0]


@functools.cache
def _file(module: str) -> Path | None:
    package, *parts = module.split(".")
    place = Path(sys.modules[package].__path__[0], *parts)
    return next((p for p in (place / "__init__.py", place.with_suffix(".py")) if p.is_file()), None)
