"""Parse a YAML or JSON task file into values that know their line.

Every scalar stays the text that was typed, so `12.50` and `no` keep their spelling. This is the
only module that extends ruamel.yaml's classes.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.composer import Composer, MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner

MAX_BYTES = 5_000_000
MAX_DEPTH = 30
MAX_VALUES = 200_000
_JSON_SUFFIXES = (".json", ".jsonl")
_JSON_VALUE_START = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[{]|[^\s\[\]{},:"]+')
_PLAIN_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq")]
_QUOTE = "Put quotes around a text that holds #, :, { or }."
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep"
_NOT_TEXT = "this is not UTF-8 or UTF-16 text. Save the file as UTF-8"
_COMMON_MISTAKES = {
    "^```": "Remove the code fence.",
    "\u00a0": "Replace the no-break spaces with plain ones.",
    r"^ *\t\s*[\w-]": "Indent with spaces, not tabs.",
}


class TaskFileError(Exception):
    """A mistake in a task file, with its line if it has one."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Node:
    """A value of a task file and its line. A value in a mapping has the line of its key."""

    value: "str | list[Node] | dict[str, Node] | None"
    line: int


def bytes_in(path: Path) -> bytes:
    """Read a task file, refusing one that is over the size limit."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TaskFileError(None, f"the file cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise TaskFileError(None, f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    return data


def text_in(path: Path) -> str:
    """Read a task file as text, for editing."""
    return _text_of(bytes_in(path))


def parse(content: str | bytes, suffix: str) -> list[Node]:
    """Parse a file's documents, in the format of its suffix. JSON Lines has one on each line."""
    text = _text_of(content) if isinstance(content, bytes) else content.removeprefix("\ufeff")
    text, builder = re.sub(r"\r\n?", "\n", text), _NodeBuilder()
    if suffix.lower() in _JSON_SUFFIXES:
        parts = text.split("\n") if suffix.lower() == ".jsonl" else [text]
        found = [builder.parse_json(part, n) for n, part in enumerate(parts, 1) if part.strip()]
    else:
        found = [builder.from_yaml(document) for document in compose_yaml(text)]
    return [node for node in found if node.value is not None]


def compose_yaml(text: str) -> Iterator[Any]:
    """Yield ruamel.yaml's node tree of each document. No Python object is ever constructed."""
    yaml = YAML(typ="base", pure=True)
    yaml.Composer, yaml.Scanner, yaml.max_depth = _PlainComposer, _TabScanner, MAX_DEPTH + 1
    try:
        yield from yaml.compose_all(text)
    except MaxDepthExceededError as error:
        raise TaskFileError(error.problem_mark.line + 1, _TOO_DEEP) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise TaskFileError(line, "this is not YAML: it holds a control character") from None
    except MarkedYAMLError as error:  # Its own text quotes the file, which may hold a secret.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = error.context_mark.line + 1 if error.context_mark else line
        since = f" in what begins on line {start}" if start != line else ""
        advice = _advice(text, line) or _QUOTE
        raise TaskFileError(line, f"this is not YAML: {error.problem}{since}. {advice}") from None
    except (AssertionError, ValueError, OverflowError):  # As for `%YAML 1.9` or "\UFFFFFFFF".
        raise TaskFileError(
            None, "this is not YAML: a directive or an escape is out of range"
        ) from None


def _text_of(data: bytes) -> str:
    """Decode a file as `json.loads` would. YAML's specification has the same rule."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise TaskFileError(error.object.count(b"\n", 0, error.start) + 1, _NOT_TEXT) from None


def _advice(text: str, line: int) -> str | None:
    """Suggest a fix if a syntax error is at or just after a common mistake."""
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    return next(
        (fix for sign, fix in _COMMON_MISTAKES.items() if re.search(sign, near, re.M)), None
    )


class _TabScanner(Scanner):
    """Accepts tabs between and inside values, as YAML does and ruamel.yaml does not."""

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            width = self._blanks()
            if self.allow_simple_key and self.reader.peek(width) not in "#\n\0":
                return  # Indentation must be spaces.
            self.reader.forward(width)
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: Any, start_mark: Any) -> Any:
        blanks = self.reader.prefix(self._blanks())
        self.reader.forward(len(blanks))
        if self.reader.peek() in "\n\x85\u2028\u2029":
            return super().scan_plain_spaces(indent, start_mark)
        return [blanks] if blanks else []

    def _blanks(self) -> int:
        """Count the spaces and tabs that come next."""
        width = 0
        while self.reader.peek(width) in " \t":
            width += 1
        return width


class _PlainComposer(Composer):
    """Refuses tags, circular aliases and too many values as it reads, and makes nulls None."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._file_anchors: dict[str, Any] = {}
        self._size = _SizeLimit()

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.anchors = self._file_anchors  # A later document may use those of the first.
        event = self.parser.peek_event()
        line, tag = event.start_mark.line + 1, getattr(event, "tag", None)
        self._size.count(line)
        if tag not in (None, "!", *_PLAIN_TAGS):
            tag = str(tag).replace("tag:yaml.org,2002:", "!!")
            raise TaskFileError(line, f"the tag {tag} is not allowed: a task file holds plain data")
        is_alias = isinstance(event, events.AliasEvent)
        if is_alias and getattr(self.anchors.get(event.anchor), "end_mark", None) is None:
            raise TaskFileError(line, f"*{event.anchor} names no anchor that has ended. {_QUOTE}")
        node = super().compose_node(parent, index)
        is_bare = isinstance(event, events.ScalarEvent) and not (event.style or tag)
        if is_bare and event.value in ("", "~", "null"):
            node.value = None
        return node


@dataclass
class _SizeLimit:
    """Counts a file's values as they are read, so that no file is costly to refuse."""

    values: int = 0
    characters: int = 0

    def count(self, line: int, value: object = None) -> None:
        self.values += 1
        self.characters += len(value) if isinstance(value, str) else 0
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            limit = f"{MAX_VALUES:,} values or {MAX_BYTES // 10**6} MB"
            raise TaskFileError(
                line, f"with any aliases expanded, the file is over the limit of {limit}"
            )


class _NodeBuilder:
    """Turns what a parser returns into nodes, within the limits on size and depth."""

    def __init__(self) -> None:
        self._size = _SizeLimit()

    def from_yaml(self, node: Any, depth: int = 1) -> Node:
        """Convert a node of ruamel.yaml, expanding its aliases."""
        line = node.start_mark.line + 1
        if self._is_scalar(node.value, line, depth):
            return Node(node.value, line)
        if node.id == "sequence":
            return Node([self.from_yaml(item, depth + 1) for item in node.value], line)
        items = [self.from_yaml(item, depth + 1) for pair in node.value for item in pair]
        return Node(_mapping(items), line)

    def parse_json(self, text: str, first_line: int) -> Node:
        """Parse one JSON value that starts on a given line of its file."""
        try:
            value = json.loads(
                text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
            )
        except json.JSONDecodeError as error:
            usual = "Look for a comma too many or too few, or a comment."
            message = f"this is not JSON: {error.msg}. {_advice(text, error.lineno) or usual}"
            raise TaskFileError(first_line + error.lineno - 1, message) from None
        except RecursionError:
            raise TaskFileError(first_line, _TOO_DEEP) from None
        # The parser tells no lines, but it gives the keys and values in the order of the text.
        rows = enumerate(text.split("\n"), first_line)
        lines = (line for line, row in rows for _ in _JSON_VALUE_START.finditer(row))
        return self._from_json(value, lines, 1)

    def _from_json(self, value: Any, lines: Iterator[int], depth: int) -> Node:
        line = next(lines)
        if self._is_scalar(value, line, depth):
            return Node(json.dumps(value) if isinstance(value, bool) else value, line)
        if isinstance(value, list):
            return Node([self._from_json(item, lines, depth + 1) for item in value], line)
        items = [self._from_json(item, lines, depth + 1) for pair in value for item in pair]
        return Node(_mapping(items), line)

    def _is_scalar(self, value: object, line: int, depth: int) -> bool:
        """Count a value against the limits, and tell whether it has nothing inside it."""
        self._size.count(line, value)
        if isinstance(value, list | tuple) and depth > MAX_DEPTH:
            raise TaskFileError(line, _TOO_DEEP)
        return not isinstance(value, list | tuple)


def _mapping(items: list[Node]) -> dict[str, Node]:
    """Build a mapping from alternating keys and values, applying YAML's merge key `<<`."""
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, node in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.value, str):
            raise TaskFileError(key.line, f"a key must be a text. {_QUOTE}")
        if first := own.get(key.value):
            raise TaskFileError(key.line, f"{key.value} is given twice, first on line {first.line}")
        if key.value != "<<":
            own[key.value] = Node(node.value, key.line)
            continue
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                raise TaskFileError(key.line, "<< merges only mappings")
            merged = source.value | merged
    return merged | own
