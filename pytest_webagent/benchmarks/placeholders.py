"""`__SITE__`, which stands for a site's address in a task file and in stored evidence."""

import json
import re
from collections.abc import Mapping
from typing import Any

_PLACEHOLDER = re.compile(r"__([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*)__")


def placeholders_in(value: object) -> set[str]:
    return {name.lower() for name in _PLACEHOLDER.findall(json.dumps(value))}


def filled(value: Any, addresses: Mapping[str, str]) -> Any:
    """A JSON value with each `__SITE__` replaced by that site's address."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: addresses.get(found[1].lower(), found[0]), value)
    if isinstance(value, dict):
        return {key: filled(item, addresses) for key, item in value.items()}
    return [filled(item, addresses) for item in value] if isinstance(value, list) else value
