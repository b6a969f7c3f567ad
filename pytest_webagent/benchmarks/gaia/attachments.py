"""Extract the text of a GAIA attachment, for an agent that has only a browser to read with."""

import io
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_webagent.benchmarks.datafile import MAX_BYTES
from pytest_webagent.core.errors import InputError

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


@cache
def text_of(path: Path) -> str | None:
    """Return an attachment's text, or None if it has none, as a picture or a recording has not."""
    try:
        if path.stat().st_size > MAX_BYTES:
            return None
        return _read(path.name, path.read_bytes(), {**_READERS, ".zip": _archive})
    except ImportError:
        raise InputError(f"to read {path}, run `pip install 'pytest-webagent[gaia]'`") from None
    except Exception as error:  # Each reader has errors of its own.
        raise InputError(f"the attachment {path} cannot be read: {error}") from None


Reader = Callable[[io.BytesIO], Iterator[str]]


def _read(name: str, content: bytes, readers: dict[str, Reader]) -> str | None:
    """Extract a file's text with the reader for its suffix, or else read it as plain text."""
    file = io.BytesIO(content)
    if (reader := readers.get(PurePosixPath(name).suffix.lower())) is None:
        text = content.decode("utf-8-sig", "replace")
        return None if "\0" in text else text
    if zipfile.is_zipfile(file):  # Office's files are too.
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if unpacked > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB when unpacked")
    file.seek(0)
    return "\n".join(reader(file))


def _archive(file: io.BytesIO) -> Iterator[str]:
    with zipfile.ZipFile(file) as archive:
        for name in sorted(archive.namelist()):
            # Finder adds a twin of each file there, with its ending but only its attributes.
            if not name.endswith("/") and not name.startswith("__MACOSX/"):
                yield f"# File {name}"
                yield _read(name, archive.read(name), _READERS) or "(no text)"


def _pdf(file: io.BytesIO) -> Iterator[str]:
    from pypdf import PdfReader

    for number, page in enumerate(PdfReader(file).pages, 1):
        yield f"## Page {number}\n{page.extract_text()}"


def _workbook(file: io.BytesIO) -> Iterator[str]:
    from openpyxl import load_workbook

    for sheet in load_workbook(file, data_only=True, read_only=True):
        yield f"## Sheet {sheet.title}"
        sheet.reset_dimensions()  # Some programs state them wrongly.
        yield from ("\t".join(map(_cell, row)).rstrip() for row in sheet.iter_rows())


def _cell(cell: Any) -> str:
    """Render a spreadsheet cell with its fill colour, which some questions ask about."""
    text = "" if cell.value is None else str(cell.value)
    if not getattr(cell.fill, "patternType", None):
        return text
    colour = cell.fill.fgColor
    name = f"#{colour.rgb[-6:]}" if colour.type == "rgb" else f"{colour.type} {colour.value}"
    return f"{text} [fill {name}]".lstrip()


def _document(file: io.BytesIO) -> Iterator[str]:
    from docx import Document
    from docx.table import Table

    for block in Document(file).iter_inner_content():
        yield _table(block) if isinstance(block, Table) else block.text


def _slides(file: io.BytesIO) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(file).slides, 1):
        yield f"## Slide {number}"
        yield from _shapes(slide.shapes)


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if shape.has_text_frame:
            yield shape.text_frame.text
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        yield from _shapes(getattr(shape, "shapes", ()))


def _table(table: Any) -> str:
    return "\n".join("\t".join(cell.text for cell in row.cells) for row in table.rows)


_READERS: dict[str, Reader] = {
    ".pdf": _pdf,
    ".xlsx": _workbook,
    ".docx": _document,
    ".pptx": _slides,
}
