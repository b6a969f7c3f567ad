"""An episode's calls.json: each request that its agent sent to a model, whole, with the reply."""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pytest_webagent.core.episode import Step
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import read_versioned

CALLS_FORMAT = 1
CALLS_FILE = "calls.json"
_SUFFIXES = {b"\xff\xd8": ".jpg", b"\x89P": ".png", b"GI": ".gif", b"RI": ".webp"}


@dataclass(frozen=True, kw_only=True)
class WholeCall:
    """A model call as it went over the wire, with its secrets masked."""

    step: int
    path: str
    """The path of the request's URL, which tells the API."""
    request: Any
    """The JSON body, or None if it was no JSON."""
    response: Any
    """The JSON body, with a stream joined into one. None if it could not be read."""
    inexact: str
    """For a replayed call, how the model may have seen another request than this one."""
    images: Sequence[tuple[Sequence[str | int], str, bytes]] = ()
    """The images that were taken out of `request`: each one's path there, prefix and bytes."""


def calls_files(
    calls: Sequence[WholeCall], steps: Sequence[Step], *, own_images: bool
) -> dict[str, bytes]:
    """The files that hold the calls, by name. Each image is stored once.

    Without `own_images`, only those are kept that the trace has as screenshots.
    """
    names = {step.observation.screenshot: f"{n:03}.jpg" for n, step in enumerate(steps)}
    files, stored = {}, []
    for call in calls:
        images = []
        for path, prefix, data in call.images:
            if own_images and data not in names:
                name = f"sent-{hashlib.sha256(data).hexdigest()[:16]}{_SUFFIXES.get(data[:2], '')}"
                names[data], files[name] = name, data
            images.append({"path": path, "prefix": prefix, "file": names.get(data)})
        stored.append(vars(call) | {"images": images})
    return files | {CALLS_FILE: json.dumps({"format": CALLS_FORMAT, "calls": stored}).encode()}


def read_calls(folder: Path) -> Iterator[WholeCall]:
    """The calls in an episode's folder, each with its images put back into its request.

    A damaged file raises InputError, LookupError or TypeError.
    """
    names = [each.name for each in fields(WholeCall) if each.name != "images"]
    for call in read_versioned(file_in(folder, CALLS_FILE), "a call list", CALLS_FORMAT)["calls"]:
        for image in call["images"]:
            if image["file"] is None:
                raise InputError("the agent's own images were not kept, as they may show a secret")
            *outer, last = image["path"]
            encoded = base64.b64encode(file_in(folder, image["file"]).read_bytes()).decode()
            reduce(getitem, outer, call["request"])[last] = image["prefix"] + encoded
        yield WholeCall(**{name: call[name] for name in names})


def file_in(folder: Path, name: str) -> Path:
    """A file of an episode. An export gets shared, so no name or link may lead elsewhere."""
    path = (folder / name).resolve()
    if path.parent != folder.resolve() or not path.is_file():
        raise InputError(f"its folder has no file {name!r}")
    return path
