"""Cassettes on disk: their place in a folder, and the format of a file.

A folder has a subfolder for each agent and model, with a file for each episode. A file has vcrpy's
layout, with our header first, the episode's steps after its calls, and vcrpy's version last.
 vcrpy's own persister is not used, because
it writes in place and in the locale's encoding, and takes a damaged file for an empty one.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from pytest_webagent.cassettes.content import as_json
from pytest_webagent.cassettes.messages import Recording, Response
from pytest_webagent.cassettes.step_format import STEP, has_shape
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.text import file_name

FORMAT = 2
MAX_MEGABYTES = 100
_FORMAT_KEY = "webagent_format"
_END = b"version: 1\n"
_END_OF_CALL = re.compile(rb"\n  step: -?\d+\n")
_CONFLICT = re.compile(rb"\n(?:<{7}|>{7})[ \r\n]")


class Contents(NamedTuple):
    """What a cassette's file holds."""

    header: dict[str, Any]
    calls: list[Recording]
    steps: list[dict[str, Any]]
    """Each page that the agent was shown, with its actions. Format 1 has none."""
    format: int = FORMAT


def read(path: Path, *, torn: bool = False) -> Contents:
    """Read a cassette. With `torn`, a half-written last call is dropped."""
    from pytest_webagent.cassettes import yaml_text

    with _reading(path):
        if path.stat().st_size > MAX_MEGABYTES * 1_000_000:
            raise ValueError(f"it is larger than {MAX_MEGABYTES} MB")
        text = path.read_bytes()
        if torn:
            end = max((match.end() for match in _END_OF_CALL.finditer(text)), default=0)
            if not end:
                return Contents({}, [], [])
            text = text[:end] + _END
        if _CONFLICT.search(b"\n" + text):
            raise ValueError("it has an unresolved merge conflict")
        data = yaml_text.load(text)
        header, version = _header(path, data)
        if data.get("version") is None:
            raise ValueError("it is cut short")
        try:
            calls = [_recording(each) for each in data["interactions"]]
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ValueError("a call in it is incomplete or malformed") from None
        if not has_shape(steps := data.get("steps", []), [STEP]):
            raise ValueError("a step in it is incomplete or malformed")
        return Contents(header, calls, steps, version)


def read_header(path: Path) -> dict[str, Any]:
    """Read a cassette's header, without parsing its calls if possible."""
    from pytest_webagent.cassettes import yaml_text

    with _reading(path), path.open("rb") as file:
        head, found, _ = file.read(8192).partition(b"\ninteractions:")
        if found and head.startswith(b"metadata:"):
            return _header(path, yaml_text.load(head))[0]
    return read(path).header


def write(
    path: Path,
    header: Mapping[str, Any],
    recordings: Sequence[Recording],
    steps: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Write a whole cassette, replacing the file in one step."""
    from pytest_webagent.cassettes import yaml_text

    head = yaml_text.dump({"metadata": {_FORMAT_KEY: FORMAT, **header}})
    calls = b"\n" + _calls(recordings) if recordings else b" []\n"
    pages = yaml_text.dump({"steps": list(steps)}).encode() if steps else b""
    text = f"{head}interactions:".encode() + calls + pages + _END
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text, durable=True)


def append(path: Path, recording: Recording) -> None:
    """Add a call to a file that `write` made, at the cost of that call alone."""
    text = _calls([recording]) + _END
    with path.open("r+b") as file:
        file.seek(-len(_END), os.SEEK_END)
        file.write(text)


def _calls(recordings: Sequence[Recording]) -> bytes:
    """Calls as YAML, laid out by vcrpy, with each request's body as data and with its step."""
    from vcr.request import Request
    from vcr.serialize import serialize

    from pytest_webagent.cassettes import yaml_text

    def dump(cassette: dict[str, Any]) -> str:
        calls = []
        for call, recording in zip(cassette["interactions"], recordings, strict=True):
            call["request"]["body"] = recording.content
            calls.append(call | {"step": recording.step})
        return yaml_text.dump(calls)

    requests = [Request(each.method, each.url, None, each.headers) for each in recordings]
    responses = [each.response.to_vcr() for each in recordings]
    cassette = {"requests": requests, "responses": responses}
    text: str = serialize(cassette, SimpleNamespace(serialize=dump))
    return text.encode()


def _header(path: Path, data: Any) -> tuple[dict[str, Any], int]:
    """A cassette's metadata, and the version of its format."""
    metadata = data.get("metadata") if isinstance(data, dict) else None
    if not isinstance(metadata, dict) or not isinstance(metadata.get(_FORMAT_KEY), int):
        raise ValueError("it is cut short, or pytest-webagent did not record it")
    if (version := metadata.pop(_FORMAT_KEY)) > FORMAT:
        raise InputError(
            f"The cassette {path} has format {version}, and this version of pytest-webagent "
            f"reads up to format {FORMAT}. Upgrade pytest-webagent."
        )
    return metadata, version


def _recording(call: Any) -> Recording:
    request, response = call["request"], call["response"]
    body = response["body"]["string"]
    as_json(request["body"])  # Refuses what JSON cannot hold, such as a date.
    return Recording(
        request["method"].upper(),
        request["uri"].strip(),
        dict(_headers(request)),
        request["body"],
        Response(
            int(response["status"]["code"]),
            _headers(response),
            body if isinstance(body, bytes) else body.encode(),
        ),
        int(call["step"]),
    )


def _headers(message: Any) -> list[tuple[str, str]]:
    return [(name.lower(), values[0].strip()) for name, values in message["headers"].items()]


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn a failure to read a cassette into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read the cassette {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f"Cannot read the cassette {path}: {error}. Restore it, or record it again."
        ) from None


def cassette_path(folder: Path, agent: str, model: str | None, case: str) -> Path:
    """The file in `folder` for one agent and model on one task and seed."""
    return _subfolder(folder, agent, model) / f"{file_name(case)}.yaml"


def pairs_in(folder: Path) -> list[tuple[str, str | None]]:
    """Each agent and model that has cassettes in a folder, going by one header per subfolder."""
    found = (_pair(subfolder) for subfolder in sorted(folder.glob("*" + "[0-9a-f]" * 10)))
    return list(dict.fromkeys(pair for pair in found if pair))


def unused_in(folder: Path, agent: str, model: str | None, used: Iterable[Path]) -> list[Path]:
    """The cassettes of an agent and model in `folder` that are not among `used`."""
    kept = {path.resolve() for path in used}
    cassettes = _cassettes(_subfolder(folder, agent, model))
    return [path for path in cassettes if path.resolve() not in kept]


def _subfolder(folder: Path, agent: str, model: str | None) -> Path:
    pair = [agent] if model is None else [agent, model]
    return folder / file_name(json.dumps(pair, ensure_ascii=False))


def _cassettes(subfolder: Path) -> list[Path]:
    return sorted(subfolder.glob("[!.]*.yaml"))


def _pair(subfolder: Path) -> tuple[str, str | None] | None:
    """The agent and model that the first readable cassette of a subfolder names."""
    errors = []
    for path in _cassettes(subfolder):
        try:
            header = read_header(path)
        except InputError as error:
            errors.append(error)  # One damaged file costs its own episode, not the run.
            continue
        agent, model = header.get("agent"), header.get("model")
        if isinstance(agent, str) and isinstance(model, str | None):
            return agent, model
    if errors:
        raise errors[0]
    return None
