"""Read and edit a reply's body, whether it is one JSON document, a stream of them, or text."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from pytest_webagent.cassettes.messages import Response

_EVENT = re.compile(r"^((?:data: ?)?)(\{.*\})(?=\r?$)", re.MULTILINE)
_TRANSIENT_STATUS = {401, 402, 403, 407, 408, 409, 425, 429}
_TRANSIENT_KINDS = {"overloaded_error", "api_error", "rate_limit_error", "server_error"}


def is_transient_fault(response: Response) -> bool:
    """Whether a response tells of the provider's state at that moment, not of the request."""
    if is_transient_status(response.status):
        return True
    if response.status != 200 or b'"error"' not in response.body:
        return False
    # A fault that comes after the status line was sent is reported in the body.
    _, documents = _split(response.body.decode(errors="replace"))
    errors = [each.get("error") for each in documents.values() if isinstance(each, dict)]
    return any(
        str(error.get("type")) in _TRANSIENT_KINDS or is_transient_status(error.get("code"))
        for error in errors
        if isinstance(error, dict)
    )


def is_transient_status(status: object) -> bool:
    """Whether an HTTP status can be different the next time that the same request is sent."""
    return isinstance(status, int) and (status in _TRANSIENT_STATUS or 500 <= status < 600)


def substitute(
    body: bytes, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> bytes:
    """Apply `pattern.sub` to a reply's texts, also where a stream has cut a match into pieces.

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
    """The texts of a reply that `substitute` searches, cached for the next pattern."""
    try:
        pieces, documents = _split(body.decode())
    except UnicodeDecodeError:
        return set()
    texts = {piece for position, piece in enumerate(pieces) if position not in documents}
    fields = _fields(documents).values()
    return texts | {"".join(holder[key] for _, holder, key in places) for places in fields}


def _fields(documents: dict[int, Any]) -> dict[tuple[str, ...], list[tuple[int, Any, Any]]]:
    """Where each text of a reply lies. A stream spreads one over a field of successive events."""
    fields = defaultdict(list)
    for position, document in documents.items():
        for path, holder, key in _strings(document, ()):
            fields[path].append((position, holder, key))
    return fields


def _split(text: str) -> tuple[list[str], dict[int, Any]]:
    """Cut a reply into pieces, and parse those that are JSON. The dict is keyed by position."""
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
    """Each string in a JSON document, as its path, its container and its key there."""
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
