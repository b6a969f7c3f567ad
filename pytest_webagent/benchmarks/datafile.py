"""A benchmark's data file, read within limits of size and depth."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_webagent.core.errors import InputError

Config = Mapping[str, Any]
"""One task, as its file has it."""

MAX_BYTES = 50_000_000
MAX_DEPTH = 32


def read_json(path: Path, max_bytes: int = MAX_BYTES) -> Any:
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
