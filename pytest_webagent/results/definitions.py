"""A hash of what defines a test's task, by which a resumed run notices that it has changed.

A task that exists at collection is hashed by its fields. One that a test makes as it runs cannot
be, so the test is hashed by its source, with the project's code that it names. Neither hash takes
in a secret or a port.
"""

import ast
import dataclasses
import hashlib
import inspect
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from importlib.util import resolve_name
from pathlib import Path
from types import FunctionType, ModuleType

from pytest_webagent.core.task import Task
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.mask import Mask

# Of these fields and keyword arguments, only the presence counts.
_CREDENTIALS = frozenset(
    {"secrets", "headers", "storage_state", "extra_http_headers", "http_credentials", "proxy"}
    | {"client_certificates"}
)
_LOGIN_AND_PORT = re.compile(r"(?<=://)(?:[^/\s]*@)?(\[[^\]\s]*\]|[^/\s:?#]*)(?::\d+)?")
_BARE_PORT = re.compile(r"\b(localhost|127(?:\.\d+){3}):\d+")
_DEEPEST = 20
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Definitions:
    """Hashes the definitions of tests. It parses each of the project's modules once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._modules: dict[str, _Module | None] = {}
        self._sources: dict[object, str] = {}

    def of(self, code: Iterable[object], given: Iterable[object]) -> str:
        """The hash of a test's functions (its own and its fixtures') and the tasks it is given."""
        tasks = [
            self._data(task, Mask(secrets_of(task), task.site_aliases), 0)
            for task in given
            if isinstance(task, Task)
        ]
        return _hash([tasks, [source for each in code if (source := self._source(each))]])

    def _data(self, value: object, mask: Mask, depth: int) -> object:
        """A value as JSON. Objects such as a benchmark's sites and machines are passed over."""
        depth += 1
        if depth > _DEEPEST or value is None or isinstance(value, bool | int | float):
            return value if depth <= _DEEPEST else None
        if isinstance(value, str | datetime):
            return _portable(mask.hide(str(value)))
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if isinstance(value, os.PathLike):
            return Path(value).name
        if isinstance(value, Task):
            return [self._source(type(value)), self._data(_fields_of(value), mask, depth)]
        if isinstance(value, Mapping):
            return {
                str(key): None if key in _CREDENTIALS else self._data(each, mask, depth)
                for key, each in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._data(each, mask, depth) for each in value]
        if isinstance(value, set | frozenset):
            return sorted(_hash(self._data(each, mask, depth)) for each in value)
        if isinstance(value, FunctionType) and (source := self._source(value)):
            bound = [value.__defaults__, value.__kwdefaults__]
            with suppress(ValueError):  # A cell is empty.
                bound.append(tuple(cell.cell_contents for cell in value.__closure__ or ()))
            # Functions may refer to each other, so each one uses up much of the depth.
            return [source, self._data(bound, mask, depth + _DEEPEST // 3)]
        return self._source(value) if callable(value) else None

    def _source(self, code: object) -> str | None:
        """A hash of a function or class of the project, with the definitions that it names."""
        code = getattr(code, "__func__", getattr(code, "func", code))  # A method or a partial.
        if isinstance(code, FunctionType):
            code = inspect.unwrap(code)
        key = code.__code__ if isinstance(code, FunctionType) else code
        if not isinstance(code, FunctionType | type):
            return None
        if (module := self._module(code.__module__)) is None:
            return None
        if (module, key) not in self._sources:
            found: dict[ast.AST, str] = {}
            for node in module.nodes_of(code):
                self._follow(module, node, found)
            self._sources[module, key] = _hash(sorted(found.values()))
        return self._sources[module, key]

    def _follow(self, module: "_Module", start: ast.AST, found: dict[ast.AST, str]) -> None:
        """Add `start` to `found`, and every statement of the project that it depends on."""
        waiting = [(module, start)]
        while waiting:
            module, node = waiting.pop()
            if node in found:
                continue
            found[node] = module.text_of(node)
            seen: set[tuple[_Module, str]] = set()
            for name in {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}:
                waiting += self._statements(module, name, seen)

    def _statements(
        self, module: "_Module", name: str, seen: set[tuple["_Module", str]]
    ) -> Iterator[tuple["_Module", ast.AST]]:
        """The statements that give `name` its value, in this module or one that it imports."""
        if (module, name) in seen:
            return
        seen.add((module, name))
        yield from ((module, node) for node in module.statements.get(name, ()))
        for source, original in (*module.imports.get(name, ()), *module.imports.get("*", ())):
            if other := self._module(source):
                yield from self._statements(other, name if original == "*" else original, seen)
        value = vars(module.loaded).get(name)
        if isinstance(value, ModuleType) and (other := self._module(value.__name__)):
            yield from ((other, node) for node in other.tree.body)

    def _module(self, name: str) -> "_Module | None":
        """The parsed source of a module, or None if it is unreadable or not the project's own."""
        if name not in self._modules:
            self._modules[name] = None
            path = Path(getattr(sys.modules.get(name), "__file__", None) or "")
            installed = "site-packages" in path.parts or name.startswith("pytest_webagent.")
            if path.is_relative_to(self._root) and not installed:
                with suppress(OSError, SyntaxError, ValueError):
                    self._modules[name] = _Module(sys.modules[name], ast.parse(path.read_bytes()))
        return self._modules[name]


class _Module:
    """A module's syntax tree without its credentials and docstrings, indexed by global name."""

    def __init__(self, loaded: ModuleType, tree: ast.Module) -> None:
        self.loaded, self.tree = loaded, tree
        self.statements: dict[str, list[ast.AST]] = defaultdict(list)
        self.imports: dict[str, list[tuple[str, str]]] = defaultdict(list)
        """For a name that `from` imports, the module and the name that it has there."""
        self._functions: dict[int, list[ast.AST]] = defaultdict(list)
        self._texts: dict[ast.AST, str] = {}
        for node in ast.walk(tree):
            self._clean(node)
            self._note(node)
        for statement in tree.body:
            for name in _names_set_by(statement):
                self.statements[name].append(statement)

    def nodes_of(self, code: FunctionType | type) -> list[ast.AST]:
        if isinstance(code, type):
            return self.statements.get(code.__qualname__.partition(".")[0], [])
        return self._functions.get(code.__code__.co_firstlineno, [])

    def text_of(self, node: ast.AST) -> str:
        if node not in self._texts:
            self._texts[node] = _hash(_portable(ast.dump(node)))
        return self._texts[node]

    def _note(self, node: ast.AST) -> None:
        """Index a node of the syntax tree if it defines a function or imports a name."""
        if isinstance(node, _Function | ast.Lambda):
            self._functions[_first_line(node)].append(node)
        elif isinstance(node, ast.ClassDef):  # A method may use anything but the other tests.
            methods = [each for each in node.body if isinstance(each, _Function)]
            tests = [method for method in methods if method.name.startswith("test")]
            for method in methods:
                self._functions[_first_line(method)] += (n for n in node.body if n not in tests)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                source = "." * node.level + (node.module or "")
                source = resolve_name(source, self.loaded.__package__)
                for alias in node.names:
                    self.imports[alias.asname or alias.name].append((source, alias.name))

    def _clean(self, node: ast.AST) -> None:
        if isinstance(node, ast.keyword) and node.arg in _CREDENTIALS:
            node.value = ast.Constant(None)
        elif isinstance(node, _Function | ast.ClassDef) and ast.get_docstring(node) is not None:
            del node.body[0]


def _fields_of(task: Task) -> dict[str, object]:
    """The fields that define a task. Unset ones are left out, as a release may add one."""
    fields = {each.name: getattr(task, each.name) for each in dataclasses.fields(task)}
    fields["files"] = [Path(file) for file in task.files]
    fields["goal_images"] = [
        image if isinstance(image, bytes) else Path(image).read_bytes()
        for image in task.goal_images
    ]
    fields["allowed_hosts"] = sorted(re.sub(r":\d+$", "", h) for h in task.allowed_hosts or ())
    if {"config", "sites"} <= fields.keys():  # These follow from where its sites are hosted.
        del fields["goal"], fields["url"], fields["allowed_hosts"]
    return {name: value for name, value in fields.items() if value or name == "seed"}


def _first_line(function: _Function | ast.Lambda) -> int:
    """The line that a function's code object starts on, which is that of its first decorator."""
    return min(each.lineno for each in (function, *getattr(function, "decorator_list", ())))


def _names_set_by(statement: ast.stmt) -> set[str]:
    """The global names that a statement binds or, like `TASKS.append(...)`, may change."""
    if isinstance(statement, _Function | ast.ClassDef):
        return {statement.name}
    nodes = list(ast.walk(statement))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    if bound and isinstance(statement, ast.Assign | ast.AnnAssign):
        return bound
    defined = {node.name for node in nodes if isinstance(node, _Function | ast.ClassDef)}
    owners = [node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    return bound | defined | {owner.id for owner in owners if isinstance(owner, ast.Name)}


def _portable(text: str) -> str:
    return _BARE_PORT.sub(r"\1", _LOGIN_AND_PORT.sub(r"\1", text))


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
