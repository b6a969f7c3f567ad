"""Read a data set's rows from JSON Lines, a JSON list or Parquet."""

import io
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pytest_webagent.benchmarks.datafile import MAX_BYTES
from pytest_webagent.core.errors import InputError

_PARQUET = b"PAR1"
_CONTENT = re.compile(r"[^\s\ufeff]")
_TOO_LARGE = f"is larger than {MAX_BYTES // 10**6} MB"


class Row:
    """A row of a data set, whose column names match in any case and spacing.

    Its methods raise a ValueError that says what is wrong with the row.
    """

    def __init__(self, value: object) -> None:
        if not isinstance(value, Mapping):
            raise ValueError(f"expected a JSON object, not {json.dumps(value, default=str)[:40]}")
        self._cells = {_plain(name): cell for name, cell in value.items()}

    def get(self, column: str) -> Any:
        cell = self._cells.get(_plain(column))
        return None if isinstance(cell, float) and math.isnan(cell) else cell

    def text(self, column: str) -> str:
        """Return a cell as text, or an empty text if the cell is missing."""
        cell = self.get(column)
        if cell is not None and type(cell) not in (str, int, float):
            raise ValueError(f"{column} must be text")
        return "" if cell is None else str(cell)

    def required(self, column: str) -> str:
        if not (text := self.text(column)).strip():
            raise ValueError(f"it has no {column}")
        return text


def read_rows(path: Path) -> Iterator[tuple[str, object]]:
    """Yield each row of a file with its place there. The content decides the format."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} {_TOO_LARGE}")
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{path} is only a pointer to the data. Run `git lfs pull`.")
    return (_parquet if content.startswith(_PARQUET) else _json)(path, content)


class _RowDecoder(json.JSONDecoder):
    """Reads any number of JSON values from one text, and returns each row with its place."""

    def decode(self, s: str, *_: Any) -> list[tuple[str, object]]:
        rows: list[tuple[str, object]] = []
        end, line = 0, 1
        while found := _CONTENT.search(s, end):
            line += s.count("\n", end, found.start())
            try:
                value, end = self.raw_decode(s, found.start())
            except RecursionError:
                raise RecursionError(f"line {line}: it is nested too deeply") from None
            if isinstance(value, list):
                rows += ((f"entry {number}", row) for number, row in enumerate(value, 1))
            else:
                rows.append((f"line {line}", value))
            line += s.count("\n", found.start(), end)
        return rows


def _json(path: Path, content: bytes) -> Iterator[tuple[str, object]]:
    try:
        yield from json.loads(content, cls=_RowDecoder)
    except UnicodeError:
        raise InputError(f"{path} is neither UTF-8 text nor Parquet") from None
    except RecursionError as error:
        raise InputError(f"{path}, {error}") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON Lines, JSON or Parquet: {error}") from None


def _parquet(path: Path, content: bytes) -> Iterator[tuple[str, object]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise InputError(f"{path} is Parquet. Run `pip install 'pytest-webagent[hub]'`.") from None
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size + group.num_rows for group in groups) > MAX_BYTES:
            raise InputError(f"{path} {_TOO_LARGE} when unpacked")
        rows = (row for batch in file.iter_batches(100) for row in batch.to_pylist())
        yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))
    except (ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is a damaged Parquet file: {error}") from None


def _plain(name: object) -> str:
    return re.sub(r"[\s_-]", "", str(name).lower())
