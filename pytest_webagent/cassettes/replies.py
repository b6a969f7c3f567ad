"""Read and edit a reply's body, whether it is one JSON document, a stream of them, or text."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from pytest_webagent.cassettes.messages import Response

_EVENT = re.compile(r"^((?:data: ?)?)(\{.*\})(?=\r?$)", re.MULTILINE)
_PASSING_STATUS = {401, 402, 403, 407, 408, 409, 425, 429}
_PASSING_KINDS = {"overloaded_error", "api_error", "rate_limit_error", "server_error"}


def is_passing_fault(response: Response) -> bool:
    """Whether the reply tells of the provider or the account at that moment, not of the request."""
    if is_transient_status(response.status):
        return True
    if response.status != 200 or b'"error"' not in response.body:
        return False
    # A fault that comes after the status line was sent is reported in the body.
    _, documents = _split(response.body.decode(errors="replace"))
    errors = [each.get("error") for each in documents.values() if isinstance(each, dict)]
    return any(
        str(error.get("type")) in _PASSING_KINDS or is_transient_status(error.get("code"))
        for error in errors
        if isinstance(error, dict)
    )


def is_transient_status(status: object) -> bool:
    return isinstance(status, int) and (status in _PASSING_STATUS or 500 <= status < 600)


def substitute(
    body: bytes, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> bytes:
    """`pattern.sub` on what the reply says, also where a stream has cut a match into pieces.

    Whatever has no match stays byte for byte.
    """
    if not any(map(pattern.search, _texts_in(body))):
        return body
    pieces, documents = _split(body.decode())
    fields = _fields(documents)
    changed = set()
    for places in fields.values():
        texts = [holder[key] for _, holder, key in places]
        for (position, holder, key), text in zip(
            places, _across(texts, pattern, replace), strict=True
        ):
            if holder[key] != text:
                holder[key] = text
                changed.add(position)
    for position, piece in enumerate(pieces):
        if position in changed:
            pieces[position] = json.dumps(documents[position], ensure_ascii=False)
        elif position not in documents:
            pieces[position] = pattern.sub(replace, piece)
    return "".join(pieces).encode(errors="backslashreplace")


@lru_cache(maxsize=1)
def _texts_in(body: bytes) -> set[str]:
    """All that `substitute` searches. One reply is searched for several patterns in a row."""
    try:
        pieces, documents = _split(body.decode())
    except UnicodeDecodeError:
        return set()
    texts = {piece for position, piece in enumerate(pieces) if position not in documents}
    fields = _fields(documents).values()
    return texts | {"".join(holder[key] for _, holder, key in places) for places in fields}


def _fields(documents: dict[int, Any]) -> dict[tuple[str, ...], list[tuple[int, Any, Any]]]:
    """The places of each text: one field of successive events, or one item of a list."""
    fields = defaultdict(list)
    for position, document in documents.items():
        for path, holder, key in _strings(document, ()):
            fields[path].append((position, holder, key))
    return fields


def _split(text: str) -> tuple[list[str], dict[int, Any]]:
    """Pieces that join to `text`, and the parsed form of those that are JSON."""
    if (whole := _parsed(text)) is not None:
        return [text], {0: whole}
    pieces = _EVENT.split(text)
    parsed = {position: _parsed(pieces[position]) for position in range(2, len(pieces), 3)}
    return pieces, {position: each for position, each in parsed.items() if each is not None}


def _parsed(text: str) -> Any:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict | list) else None


def _strings(holder: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(holder, dict):
        path = (*path, str(holder.get("index")))  # Of a choice, a content block or a tool call.
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            yield (*path, str(key)), holder, key
        elif isinstance(value, dict | list):
            yield from _strings(value, (*path, str(key)))


def _across(
    texts: list[str], pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> list[str]:
    """Substitute in the joined texts. A replacement goes whole into the text where it starts."""
    whole = "".join(texts)
    matches = pattern.finditer(whole)
    match = next(matches, None)
    results, done, end = [], 0, 0
    for text in texts:
        end += len(text)
        result = ""
        while match and match.start() < end:
            if (new := replace(match)) != match[0]:
                result += whole[done : match.start()] + new
                done = match.end()
            match = next(matches, None)
        results.append(result + whole[done:end])
        done = max(done, end)
    return results
