"""Add a task to the text of a task file, and leave the rest as its author wrote it."""

import io
import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML, SequenceNode

from pytest_webagent.benchmarks.taskfile.nodes import compose_yaml


def appended(text: str, suffix: str, task: Mapping[str, Any]) -> str:
    """Return a task file's text with a task added. The file is valid, or has an empty list."""
    newline = "\r\n" if "\r\n" in text else "\n"
    text = re.sub(r"\r\n?", "\n", text).rstrip("\n") + "\n"
    if suffix.lower() == ".jsonl":
        text += f"{json.dumps(task, ensure_ascii=False)}\n"
    else:
        is_json = suffix.lower() == ".json"
        # JSON is YAML too, but for its tabs and the characters that only JSON allows.
        source = re.sub(r"[^\n -~]", " ", text) if is_json else text
        tasks = _list_in(next(compose_yaml(source)))
        if tasks is None and is_json:
            text = json.dumps([json.loads(text), task], indent=2, ensure_ascii=False) + "\n"
        elif tasks is None:
            text += f"---\n{_block(dict(task))}"
        elif tasks.flow_style and (is_json or tasks.value):
            text = _into_brackets(text, tasks, task)
        else:
            text = _into_block(text, tasks, task)
    return text.replace("\n", newline)


def _list_in(document: Any) -> SequenceNode | None:
    """Return a document's list of tasks, or None if the file's tasks come one by one."""
    if document.id == "mapping":
        keys = {str(key.value).strip().lower(): value for key, value in document.value}
        document = keys.get("tasks", document)
    return document if isinstance(document, SequenceNode) else None


def _into_brackets(text: str, tasks: SequenceNode, task: Mapping[str, Any]) -> str:
    """Insert a task, as JSON, at the end of a list that is written in brackets."""
    at = tasks.value[-1].end_mark.index if tasks.value else tasks.start_mark.index + 1
    entry = textwrap.indent(json.dumps(task, indent=2, ensure_ascii=False), "    ")
    return f"{text[:at]}{',' if tasks.value else ''}\n{entry}{text[at:]}"


def _into_block(text: str, tasks: SequenceNode, task: Mapping[str, Any]) -> str:
    """Insert a task at the end of a YAML block list, with that list's indentation."""
    if not tasks.value:
        before, after, indent = text[: tasks.start_mark.index].rstrip() + "\n", "", "  "
    else:
        first, end = tasks.value[0].start_mark.index, tasks.end_mark.index
        indent = re.findall(r"^( *)-", text[:first], re.M)[-1]
        at = text.rfind("\n", 0, end) + 1
        before, after = text[:at], text[at:]
    return before + textwrap.indent(_block([dict(task)]), indent) + after


def _block(value: object) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 100
    yaml.dump(value, text)
    return text.getvalue()
