"""The format of a task file, as pydantic models. They validate a file and generate schema.json.

After changing them, run `python -m pytest_webagent.benchmarks.taskfile.schema`.
"""

import json
import os
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import GenerateJsonSchema

from pytest_webagent.benchmarks.taskfile.nodes import Node, TaskFileError
from pytest_webagent.core.errors import unknown

TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_VARIABLE = re.compile(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}")
_WORDING = {
    "model_type": "must be a mapping",
    "dict_type": "must be a mapping",
    "list_type": "must be a list",
    "too_short": "is empty",
}
_UNSET: Any = None
"""The default of a key that may be left out, but may not be null."""


class Fields(dict[str, Any]):
    """A mapping of a task file, with its own line and the line of each key."""

    def __init__(self, line: int) -> None:
        super().__init__()
        self.line = line
        self.lines: dict[str, int] = {}


class _VariableError(ValueError):
    """A value names an environment variable that is empty or not set."""


def _variable(found: re.Match[str]) -> str:
    """Return what `${NAME}`, `${NAME:-default}` or the escape `$${` stands for."""
    name, default = found.groups()
    if name is None:
        return "${"
    if (given := os.environ.get(name) or default) is not None:
        return given
    near = get_close_matches(name.upper(), [k for k, v in os.environ.items() if v], 1, 0.7)
    guess = f" Did you mean {near[0]}?" if near else ""
    literal = "" if name.isupper() else f" For the text itself, write $${{{name}}}."
    state = "empty" if name in os.environ else "not set"
    raise _VariableError(f"the variable {name} is {state}.{guess}{literal}")


def _any_text(value: object, expected: str = "a text") -> str:
    """Validate a scalar, and fill in its environment variables."""
    if not isinstance(value, str):
        raise ValueError(f"must be {expected}")
    return _VARIABLE.sub(_variable, value)


def _text(value: object) -> str:
    if not (text := _any_text(value)).strip():
        raise ValueError("is empty")
    return text


def _count(value: object) -> int:
    text = _any_text(value, "a whole number")
    if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", text.strip()) or float(text) < 1:
        raise ValueError("must be a whole number, 1 or more")
    return int(float(text))


def _boolean(value: object) -> bool:
    if (word := _any_text(value, "true or false").strip().lower()) not in TRUTH:
        raise ValueError("must be true or false")
    return TRUTH[word]


def _any_data(value: object) -> object:
    """Fill in the environment variables of a value of any shape."""
    if isinstance(value, dict):
        return {key: _any_data(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_any_data(each) for each in value]
    return None if value is None else _any_text(value)


def _pair(items: list[object]) -> list[object]:
    if len(items) != 2:
        raise ValueError("must have 2 items")
    return items


def _by_type(expected: str) -> Discriminator:
    """Choose a union's member by the value's type, so that a mistake gives one error."""
    return Discriminator(
        # A mapping is `Fields` when it is read, and a dict or a model when it is dumped.
        lambda it: "<dict>" if isinstance(it, dict | BaseModel) else f"<{type(it).__name__}>",
        custom_error_type="form",
        custom_error_message=f"must be {expected}",
    )


# To an editor, an unquoted 12.50 is a number. Here every scalar is a text.
_SCALAR = {"type": ["string", "number", "boolean"]}
_NUMBER = [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": r"^\$\{.+\}$"}]
_TEXT, _LIST, _MAPPING = Tag("<str>"), Tag("<list>"), Tag("<dict>")
_NOT_EMPTY = Field(min_length=1)

AnyText = Annotated[Any, BeforeValidator(lambda value: _any_text(value)), WithJsonSchema(_SCALAR)]
Text = Annotated[Any, BeforeValidator(_text), WithJsonSchema({**_SCALAR, "minLength": 1})]
String = Annotated[Any, BeforeValidator(_text), WithJsonSchema({"type": "string", "minLength": 1})]
Count = Annotated[int, BeforeValidator(_count), WithJsonSchema({"anyOf": _NUMBER})]
Boolean = Annotated[bool, BeforeValidator(_boolean)]
SomeTexts = Annotated[list[Text], _NOT_EMPTY, _LIST]
Names = Annotated[
    Annotated[Text, _TEXT] | Annotated[list[Text], _LIST], _by_type("a text or a list")
]
Texts = Annotated[Annotated[Text, _TEXT] | SomeTexts, _by_type("a text or a list")]
AnyTexts = Annotated[Annotated[AnyText, _TEXT] | SomeTexts, _by_type("a text or a list")]
PageTexts = Annotated[
    Annotated[Text, _TEXT] | SomeTexts | Annotated[dict[str, AnyTexts], _NOT_EMPTY, _MAPPING],
    _by_type("a text or a list or a mapping"),
]
MarksWithArguments = Annotated[dict[str, Annotated[Any, BeforeValidator(_any_data)]], _MAPPING]
Mark = Annotated[Annotated[String, _TEXT] | MarksWithArguments, _by_type("a text or a mapping")]
Marks = Annotated[
    Annotated[String, _TEXT] | Annotated[list[Mark], _LIST] | MarksWithArguments,
    _by_type("a text or a list or a mapping"),
]


class _Mapping(BaseModel):
    """A mapping with fixed keys, which may be written in any letter case."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, given: object) -> object:
        if not isinstance(given, Fields):
            return given
        known = [field.alias or name for name, field in cls.model_fields.items()]
        fields = Fields(given.line)
        for written, line in given.lines.items():
            if cls is File and written.startswith("x-"):
                continue
            if (key := written.strip().lower()) not in known:
                raise _UnknownKey(line, unknown("key", written[:100], known))
            if key in fields:
                raise TaskFileError(
                    line, f"{key} is given twice, first on line {fields.lines[key]}"
                )
            fields[key], fields.lines[key] = given[written], line
        if cls is Check and not fields:
            raise ValueError("is empty")
        return fields


class Check(_Mapping):
    """The checks that must all hold at the end of an episode."""

    model_config = ConfigDict(json_schema_extra={"minProperties": 1})

    answer: Texts = Field(_UNSET, description="The answer is this, or one of these.")
    answer_contains: Texts = Field(
        _UNSET, description="The answer holds each of these, as whole words or numbers."
    )
    answer_matches: Texts = Field(
        _UNSET, description="Each of these regular expressions is found in the answer."
    )
    url: Texts = Field(
        _UNSET, description="The page is at this address, or at one of these. * is any text."
    )
    text: PageTexts = Field(
        _UNSET,
        description="The page shows each of these texts, or each selector's element shows its own.",
    )
    script: Texts = Field(
        _UNSET, description="Each of these JavaScript expressions is true in the page."
    )
    judge: Texts = Field(_UNSET, description="The judge model finds each of these met.")


class Size(_Mapping):
    """The size of a page, in CSS pixels."""

    width: Count
    height: Count


Pair = Annotated[list[Count], Field(min_length=2, max_length=2), BeforeValidator(_pair)]
Viewport = Annotated[
    Annotated[Pair, _LIST] | Annotated[Size, _MAPPING], _by_type("a list or a mapping")
]


class Defaults(_Mapping):
    """Settings for every task that does not give its own."""

    url: String | None = Field(
        None, description="Where the task starts: a whole address, or one relative to the site."
    )
    check: Check = Field(
        _UNSET, description="All of these must hold at the end. With none, the task is ungraded."
    )
    passes_at_start: Boolean | None = Field(
        None, description="The checks are meant to hold on the start page already."
    )
    volatile: Names | None = Field(
        None, description="CSS selectors of content that changes by itself, for replays to ignore."
    )
    fixtures: Names | None = Field(None, description="The pytest fixtures to set up first.")
    marks: Marks | None = Field(
        None, description="The test's pytest markers: names, or mappings of a name to arguments."
    )
    split: Names | None = Field(None, description="The splits that hold the task.")
    max_steps: Count | None = Field(None, description="The most steps that the agent may take.")
    allowed_hosts: Names | None = Field(
        None, description="The only hosts that may be reached. One with no port matches any port."
    )
    files: Names | None = Field(
        None, description="The files that the agent may upload, relative to this file."
    )
    goal_images: Names | None = Field(
        None, description="Pictures that are part of the goal, relative to this file."
    )
    secrets: dict[str, Text] | None = Field(
        None, description="Values by name, usually from variables. The agent types {{name}}."
    )
    storage_state: String | None = Field(
        None, description="Playwright's file of cookies and local storage, relative to this file."
    )
    headers: dict[str, AnyText] | None = Field(
        None, description="Sent to the start page's origin, and to any allowed_hosts."
    )
    viewport: Viewport | None = Field(None, description="The size of the page, in CSS pixels.")
    locale: String | None = Field(None, description="The browser's language, such as de-DE.")
    timezone: String | None = Field(None, description="The time zone, such as Europe/Berlin.")
    clock: String | None = Field(
        None,
        description="When the page's clock starts, such as 2025-01-31T09:00. "
        "It moves only with the agent's actions.",
    )


class Task(Defaults):
    """One task: a goal, a page to start on, and its settings."""

    id: Text = Field(description="The task's name, unique in the file.")
    goal: Text = Field(description="What the agent is asked to do.")
    after: Names | None = Field(None, description="Run after these tasks, whatever their outcome.")
    requires: Names | None = Field(
        None, description="Run after these tasks, and skip unless they passed."
    )


Tasks = Annotated[list[Task], _NOT_EMPTY]


class File(_Mapping):
    """A task file. Keys that start with x- are ignored: they are a place for YAML anchors."""

    model_config = ConfigDict(json_schema_extra={"patternProperties": {"^x-": {}}})

    editor_schema: String = Field(_UNSET, alias="$schema")
    version: Count = Field(_UNSET, description="The file's format: 1.")
    name: Text = Field(
        _UNSET, description="The benchmark's name. Default: the file's, without its ending."
    )
    base_url: String = Field(
        _UNSET, description="The site's address. Default: the fixture webagent_site_url."
    )
    defaults: Defaults = _UNSET
    tasks: Tasks


class _UnknownKey(ValueError):
    """A mapping has a key that its model does not know."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def validate(node: Node) -> Fields:
    """Validate a file's top mapping, and return its values with their types and lines."""
    try:
        file = File.model_validate(_fields(node))
    except ValidationError as error:
        faults = (_fault(node, each) for each in error.errors(include_url=False))
        raise min(faults, key=lambda fault: fault.line or 0) from None
    fields: Fields = _fields(node, file.model_dump(exclude_unset=True, by_alias=True))
    return fields


def version_in(node: Node) -> int:
    """Read the value of a file's `version` key, without validating the rest of the file."""
    try:
        return _count(node.value)
    except ValueError:
        return 1  # `validate` explains what is wrong with it.


def _fields(node: Node, validated: Any = ...) -> Any:
    """Return a node's plain data, or else its validated data, with each mapping as `Fields`."""
    if isinstance(node.value, list):
        items = [...] * len(node.value) if validated is ... else validated
        return list(map(_fields, node.value, items))
    if not isinstance(node.value, dict):
        return node.value if validated is ... else validated
    fields = Fields(node.line)
    validated = dict.fromkeys(node.value, ...) if validated is ... else validated
    for written, child in node.value.items():
        if (key := written if written in validated else written.strip().lower()) in validated:
            fields[key], fields.lines[key] = _fields(child, validated[key]), child.line
    return fields


def _fault(node: Node, error: Any) -> TaskFileError:
    """Reword one of pydantic's errors, with its line. No value is repeated: it may be a secret."""
    name = "the file"
    for part in error["loc"]:  # It also holds the tags of unions, which match nothing.
        if isinstance(node.value, list) and isinstance(part, int):
            node, name = node.value[part], "a task" if name == "tasks" else f"an item of {name}"
        elif isinstance(node.value, dict):
            children = {key.strip().lower(): each for key, each in node.value.items()} | node.value
            node, name = (children[part], part) if part in children else (node, name)
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, _UnknownKey):
        return TaskFileError(cause.line, f"in {name}: {cause}")
    if isinstance(cause, _VariableError):
        return TaskFileError(node.line, str(cause))
    if error["type"] == "missing":
        return TaskFileError(node.line, f"{name} has no {error['loc'][-1]}")
    problem = cause or _WORDING.get(error["type"], error["msg"])
    return TaskFileError(node.line, f"{name} {'has no value' if node.value is None else problem}")


class _SchemaGenerator(GenerateJsonSchema):
    """Generates a schema with lower-case definitions, and without titles and null defaults."""

    def normalize_name(self, name: str) -> str:
        return super().normalize_name(name).lower()

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        return self.generate_inner(schema["schema"])


def json_schema() -> str:
    """Generate the text of schema.json, which editors use to check a task file."""
    schema = TypeAdapter(File | Tasks).json_schema(
        ref_template="#/definitions/{model}", schema_generator=_SchemaGenerator
    )
    head = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "pytest-webagent task file",
    }
    definitions = schema.pop("$defs")
    return json.dumps({**head, **schema, "definitions": definitions}, indent=2) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".json").write_text(json_schema(), encoding="utf-8")
