"""A request as it was sent, with the ports, folders and images that a cassette leaves out."""

import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pytest_webagent.cassettes.content import IMAGE_START
from pytest_webagent.cassettes.messages import SentImage, SentRequest
from pytest_webagent.cassettes.secrets import without_credential_fields
from pytest_webagent.core.model_requests import IMAGE

_IMAGE = re.compile(rf"(data:image/[\w.+-]+;base64,)|(?={IMAGE_START})")


def sent_request(body: bytes, hide: Callable[[str], str], inexact: str | None) -> SentRequest:
    """Read a request's body. `inexact` is None for a live call, and else what the replay found."""
    images: list[SentImage] = []

    def kept(value: Any, path: tuple[str | int, ...]) -> Any:
        if isinstance(value, dict):
            return {key: kept(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [kept(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        if start := _IMAGE.match(value):
            with suppress(ValueError):
                data = base64.b64decode(encoded := value[start.end() :], validate=True)
                if base64.b64encode(data).decode() == encoded:
                    images.append(SentImage(path, start[0], data))
                    return IMAGE
        return hide(value)

    try:
        content = without_credential_fields(kept(json.loads(body), ()))
    except (ValueError, RecursionError):
        return SentRequest(None, [], "")
    if inexact == "" and (images or b";base64," in body):
        inexact = "a cassette does not hold the images that the model saw"
    return SentRequest(content, images, inexact or "")
