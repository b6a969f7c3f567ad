"""Hold a file's values to schema.json, and give each the type that it has there."""

import json
import os
import re
from collections import ChainMap
from difflib import get_close_matches
from functools import cache, reduce
from importlib.resources import files
from operator import getitem
from typing import Any

from pytest_webagent.benchmarks.taskfile.nodes import Fault, Node
from pytest_webagent.core.errors import unknown

Schema = dict[str, Any]
_KINDS = {dict: "object", list: "array", str: "string", type(None): "null"}
_WORDS = {"string": "a text", "integer": "a whole number", "array": "a list", "object": "a mapping"}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")


class Fields(dict[str, Any]):
    """A mapping that knows where it was written."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


@cache
def definitions() -> Schema:
    text = files(__package__).joinpath("schema.json").read_text(encoding="utf-8")
    return dict(json.loads(text)["definitions"])


def conform(node: Node, schema: Schema, name: str) -> Any:
    """No message repeats a value, for it may be a secret."""
    forms, kind = _forms(schema), _KINDS[type(node.value)]
    if "integer" in forms:  # The schema's text beside it is a variable, which must hold a number.
        del forms["string"]
        kind = "integer" if kind == "string" else kind
    if "boolean" in forms and "string" not in forms and kind != "null":
        text = _expand(node.value, node.line) if isinstance(node.value, str) else ""
        word = text.strip().lower()
        if word not in _TRUTH:
            raise Fault(node.line, f"{name} must be true or false")
        return _TRUTH[word]
    if kind not in forms:
        if kind == "null":
            raise Fault(node.line, f"{name} has no value")
        raise Fault(
            node.line, f"{name} must be {' or '.join(w for k, w in _WORDS.items() if k in forms)}"
        )
    form = forms[kind]
    if isinstance(node.value, dict):
        return _object(node.value, node.line, form, name)
    if isinstance(node.value, list):
        if not form.get("minItems", 0) <= len(node.value) <= form.get("maxItems", len(node.value)):
            wanted = f"must have {form['maxItems']} items" if "maxItems" in form else "is empty"
            raise Fault(node.line, f"{name} {wanted}")
        each = "a task" if name == "tasks" else f"an item of {name}"
        return [conform(item, form["items"], each) for item in node.value]
    if node.value is None:
        return None
    text = _expand(node.value, node.line)
    if kind == "integer":
        if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", text.strip()) or float(text) < form["minimum"]:
            raise Fault(node.line, f"{name} must be a whole number, {form['minimum']} or more")
        return int(float(text))
    if form.get("minLength") and not text.strip():
        raise Fault(node.line, f"{name} is empty")
    return text


def _forms(schema: Schema) -> dict[str, Schema]:
    """For each type that the schema allows, the part of it that applies."""
    if "$ref" in schema:
        return _forms(reduce(getitem, schema["$ref"].split("/")[2:], definitions()))
    if "anyOf" in schema:
        return dict(ChainMap(*map(_forms, schema["anyOf"])))
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    return dict.fromkeys(kinds, schema)


def _object(items: dict[str, Node], line: int, form: Schema, name: str) -> Fields:
    fields, known = Fields(line), form.get("properties", {})
    for written, node in items.items():
        if any(re.search(pattern, written) for pattern in form.get("patternProperties", ())):
            continue
        key = written.strip().lower() if known else written
        if not (schema := known.get(key, form["additionalProperties"])):
            raise Fault(node.line, f"in {name}: {unknown('key', written[:100], known)}")
        if key in fields:
            raise Fault(node.line, f"{key} is given twice, first on line {fields.lines[key]}")
        fields[key], fields.lines[key] = conform(node, schema, key), node.line
    for key in form.get("required", ()):
        if key not in fields:
            raise Fault(line, f"{name} has no {key}")
    if len(fields) < form.get("minProperties", 0):
        raise Fault(line, f"{name} is empty")
    return fields


def _expand(text: str, line: int) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found.groups()
        if name is None:
            return "${"
        if (given := os.environ.get(name) or default) is not None:
            return given
        near = get_close_matches(name.upper(), [k for k, v in os.environ.items() if v], 1, 0.7)
        guess = f" Did you mean {near[0]}?" if near else ""
        literal = "" if name.isupper() else f" For the text itself, write $${{{name}}}."
        state = "empty" if name in os.environ else "not set"
        raise Fault(line, f"the variable {name} is {state}.{guess}{literal}")

    return _VARIABLE.sub(value, text)
