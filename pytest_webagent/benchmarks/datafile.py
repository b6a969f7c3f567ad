"""Read a benchmark's JSON data within limits, and fill in its `__SITE__` placeholders."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_webagent.core.errors import InputError

Config = Mapping[str, Any]
"""One task's entry in a benchmark's data file."""

MAX_BYTES = 50_000_000
MAX_DEPTH = 32
_PLACEHOLDER = re.compile(r"__([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*)__")


def read_json(path: Path, max_bytes: int = MAX_BYTES) -> Any:
    """Read a JSON file. Raise an InputError if it is unreadable, too large or too deep."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than {max_bytes // 10**6} MB")
        value = json.loads(path.read_bytes())
        _check_depth(value, MAX_DEPTH)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from None
    return value


def _check_depth(value: object, left: int) -> None:
    if isinstance(value, dict | list):
        if not left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, left - 1)


def placeholders_in(value: object) -> set[str]:
    """Return the lower-case names of the `__SITE__` placeholders in a JSON value."""
    return {name.lower() for name in _PLACEHOLDER.findall(json.dumps(value))}


def filled(value: Any, addresses: Mapping[str, str]) -> Any:
    """Return a JSON value with each `__SITE__` placeholder replaced by that site's address."""
    if isinstance(value, str):
        return _PLACEHOLDER.sub(lambda found: addresses.get(found[1].lower(), found[0]), value)
    if isinstance(value, dict):
        return {key: filled(item, addresses) for key, item in value.items()}
    return [filled(item, addresses) for item in value] if isinstance(value, list) else value
