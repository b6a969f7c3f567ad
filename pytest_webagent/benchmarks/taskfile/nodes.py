"""Read YAML or JSON into values that know their line. Each scalar stays the text that was typed."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 5_000_000
MAX_DEPTH = 30
MAX_VALUES = 200_000
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[\[\]{}\n]|[^\s\[\]{},:"]+')
_PLAIN_TAGS = [f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "map", "seq")]
_QUOTE = "Put quotes around a text that holds #, :, { or }."
_SLIPS = {
    "^```": "Remove the code fence.",
    "\u00a0": "Replace the no-break spaces with plain ones.",
    r"^ *\t\s*[\w-]": "Indent with spaces, not tabs.",
}


class Fault(Exception):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class Node:
    value: "str | list[Node] | dict[str, Node] | None"
    line: int
    """For a value in a mapping, that of its key."""
    values: int = 1
    """With all that is inside it, aliases expanded. So are the next two."""
    characters: int = 0
    depth: int = 0


def text_in(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Fault(None, f"the file cannot be read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise Fault(None, f"the file is over the limit of {MAX_BYTES // 10**6} MB")
    return _decode(data)


def parse(text: str, suffix: str) -> list[Node]:
    """The file's documents. JSON Lines has one on each line."""
    text, builder = re.sub(r"\r\n?", "\n", text), _Builder()
    if suffix.lower() == ".jsonl":
        for number, line in enumerate(text.split("\n"), start=1):
            _read_json(line, number, builder)
    elif suffix.lower() == ".json":
        _read_json(text, 1, builder)
    else:
        _read_yaml(text, builder)
    return [node for node in builder.documents if node.value is not None]


def _decode(data: bytes) -> str:
    encoding = next((name for bom, name in _BOMS.items() if data.startswith(bom)), "utf-8-sig")
    if encoding == "utf-8-sig" and 0 in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Fault(line, "this is not UTF-8 or UTF-16 text. Save the file as UTF-8") from None


class _Builder:
    """Works without recursion, and counts as it goes, so that no file is costly to refuse."""

    def __init__(self) -> None:
        self.documents: list[Node] = []
        self._open: list[tuple[Node, bool, list[Node]]] = []
        self._values = self._characters = 0

    def begin(self, line: int, *, mapping: bool) -> Node:
        node = Node(None, line)
        self._count(Node(None, line, depth=1))
        self._open.append((node, mapping, []))
        return node

    def end(self) -> None:
        node, mapping, items = self._open.pop()
        node.value = _mapping(items) if mapping else items
        node.values += sum(item.values for item in items)
        node.characters = sum(item.characters for item in items)
        node.depth = 1 + max((item.depth for item in items), default=0)
        self._place(node)

    def add(self, node: Node) -> Node:
        self._count(node)
        return self._place(node)

    def _place(self, node: Node) -> Node:
        (self._open[-1][2] if self._open else self.documents).append(node)
        return node

    def _count(self, node: Node) -> None:
        self._values += node.values
        self._characters += node.characters
        if len(self._open) + node.depth > MAX_DEPTH:
            raise Fault(node.line, f"this is nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            limit = f"{MAX_VALUES:,} values or {MAX_BYTES // 10**6} MB"
            raise Fault(
                node.line, f"with any aliases expanded, the file is over the limit of {limit}"
            )


def _mapping(items: list[Node]) -> dict[str, Node]:
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, node in zip(items[::2], items[1::2], strict=False):
        if not isinstance(key.value, str):
            raise Fault(key.line, f"a key must be a text. {_QUOTE}")
        if key.value in own:
            raise Fault(
                key.line, f"{key.value} is given twice, first on line {own[key.value].line}"
            )
        if key.value != "<<":
            own[key.value] = Node(node.value, key.line)
            continue
        for source in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(source.value, dict):
                raise Fault(key.line, "<< merges only mappings")
            merged = source.value | merged
    return merged | own


def _scalar(text: str | None, line: int) -> Node:
    return Node(text, line, characters=len(text or ""))


def _advice(text: str, line: int) -> str | None:
    near = "\n".join(text.split("\n")[max(line - 2, 0) : line])
    return next((advice for sign, advice in _SLIPS.items() if re.search(sign, near, re.M)), None)


def _read_json(text: str, first_line: int, builder: _Builder) -> None:
    """The standard parser judges the syntax. It tells no lines, so the tokens are read as well."""
    if not text.strip():
        return
    try:
        json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        advice = (
            _advice(text, error.lineno) or "Look for a comma too many or too few, or a comment."
        )
        message = f"this is not JSON: {error.msg}. {advice}"
        raise Fault(first_line + error.lineno - 1, message) from None
    except RecursionError:
        raise Fault(first_line, f"this is nested more than {MAX_DEPTH} levels deep") from None
    line = first_line
    for token in (found[0] for found in _JSON_TOKEN.finditer(text)):
        if token == "\n":
            line += 1
        elif token in "[{":
            builder.begin(line, mapping=token == "{")
        elif token in "]}":
            builder.end()
        else:
            value = json.loads(token) if token[0] == '"' or token == "null" else token
            builder.add(_scalar(value, line))


def _read_yaml(text: str, builder: _Builder) -> None:
    anchors: dict[str, Node] = {}
    for event in _events(text):
        line, node = event.start_mark.line + 1, None
        if getattr(event, "tag", None) not in (None, "!", *_PLAIN_TAGS):
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            raise Fault(line, f"the tag {tag} is not allowed: a task file holds plain data")
        if isinstance(event, yaml.AliasEvent):
            known = anchors.get(event.anchor or "")
            if known is None or known.value is None:
                raise Fault(line, f"*{event.anchor} names no anchor that has ended. {_QUOTE}")
            builder.add(Node(known.value, line, known.values, known.characters, known.depth))
        elif isinstance(event, yaml.ScalarEvent):
            null = not (event.style or event.tag) and event.value in ("", "~", "null")
            node = builder.add(_scalar(None if null else event.value, line))
        elif isinstance(event, yaml.CollectionStartEvent):
            node = builder.begin(line, mapping=isinstance(event, yaml.MappingStartEvent))
        elif isinstance(event, yaml.CollectionEndEvent):
            builder.end()
        if node is not None and event.anchor:
            anchors[event.anchor] = node


def _events(text: str) -> Iterator[Any]:
    """Only the parser runs, so nothing is ever built. Its quotation of the file is left out."""
    try:
        yield from yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = _advice(text, line) or _QUOTE
        start = error.context_mark.line + 1 if error.context_mark else line
        since = f" in what begins on line {start}" if start != line else ""
        raise Fault(line, f"this is not YAML: {error.problem}{since}. {advice}") from None
    except yaml.YAMLError:
        found = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        raise Fault(line, "this is not YAML: it holds a control character") from None
