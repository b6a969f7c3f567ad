"""The lines of an observation for files: each download's name, and the text of an opened PDF.

The headless shell downloads a PDF, and the full Chromium draws it in a viewer with no text in
its DOM. In both, the text comes from the file itself.
"""

import asyncio
import base64
import io
import logging
import re
import tempfile
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.async_api import Download, Error

from pytest_webagent.browser.observe.dom import Document
from pytest_webagent.browser.observe.excerpt import Extent
from pytest_webagent.browser.pages.devtools import call_of, value_of
from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.core.observation import Element
from pytest_webagent.core.truncation import CUT

_LARGEST_PDF = 50 * 10**6
_READING_SECONDS = 15
_SHARE = 0.5  # Of the observation's budget. The page needs the rest.
_VIEWER_NODES = 30
_FIRST_PAGE = re.compile(r"#(?:.*&)?page=(\d{1,6})")


class Files:
    """Describes an episode's downloads, and reads the PDFs that are open.

    The last downloaded PDF counts as open while the tab stays on the page that it came from.
    """

    def __init__(self, hide: Callable[[str], str]) -> None:
        self._hide = hide
        self._texts: dict[Hashable, list[Element]] = {}
        self._places: dict[Download, Hashable] = {}

    async def lines(
        self, tab: Tab, document: Document, downloads: Sequence[Download], extent: Extent
    ) -> list[Element]:
        """Return the lines that follow the page's own. A PDF viewer is taken out of `document`."""
        room = extent.characters and int(extent.characters * _SHARE)
        place, lines = (tab, tab.activity.documents, document.url), []
        for viewer in list(_viewers(document)):
            viewer.root.children = []  # Its buttons appear one by one, and none shows the text.
            if (key := (place, viewer.frame_id, viewer.url)) not in self._texts:
                self._texts[key] = await self._read(partial(_fetched, viewer), viewer.url, room)
            name = unquote(urlsplit(viewer.url).path.rpartition("/")[2])
            lines += [
                Element("", "PDF", self._hide(name), visible=True, depth=1),
                *self._texts[key],
            ]
        pdfs = [each for each in downloads if each.suggested_filename.lower().endswith(".pdf")]
        for download in list(downloads):
            name = self._hide(download.suggested_filename)
            lines.append(Element("", "download", name, visible=True, depth=1))
            if download in pdfs[-1:] and self._places.setdefault(download, place) == place:
                if download not in self._texts:
                    load = partial(_saved, download)
                    self._texts[download] = await self._read(load, download.url, room)
                lines += self._texts[download]
        return lines

    async def _read(
        self, load: Callable[[], Awaitable[bytes]], url: str, room: int | None
    ) -> list[Element]:
        """Return the lines for a PDF's text, or one that says why there are none."""
        first = int(found[1]) if (found := _FIRST_PAGE.search(url)) else 1
        try:
            async with asyncio.timeout(_READING_SECONDS):
                data = await load()
                return await asyncio.to_thread(pdf_lines, data, first, room, self._hide)
        except (Error, TimeoutError):
            return [_note("the PDF did not arrive whole, or took too long to read")]


def pdf_lines(
    data: bytes, first: int, room: int | None, hide: Callable[[str], str]
) -> list[Element]:
    """Return the lines for a PDF's pages, from the `first` until `room` characters are used."""
    from pypdf import PdfReader

    if len(data) > _LARGEST_PDF:
        return [_note(f"the PDF is over {_LARGEST_PDF // 10**6} MB, and was not read")]
    logging.getLogger("pypdf").setLevel(logging.ERROR)  # It warns of each flaw that it mends.
    lines: list[Element] = []
    used = 0
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        for number in range(max(min(first, len(pages)), 1), len(pages) + 1):
            texts = hide(pages[number - 1].extract_text()).splitlines()
            page = [Element("", "page", f"{number} of {len(pages)}", visible=True, depth=2)]
            page += [
                Element("", "StaticText", text, visible=True, depth=3)
                for each in texts
                if (text := " ".join(each.split()))
            ]
            used += sum(line.depth + len(str(line)) + 1 for line in page)
            if lines and room is not None and used > room:
                how = f"to read on, open the PDF's address with #page={number} at its end"
                return [*lines, Element("", CUT, how, depth=2)]
            lines += page if len(page) > 1 else [*page, _note("this page has no text", 3)]
    except Exception:  # On a damaged file, pypdf raises errors of every kind.
        lines.append(_note("the PDF is damaged or needs a password"))
    return lines


def _note(text: str, depth: int = 2) -> Element:
    return Element("", "note", text, visible=True, depth=depth)


async def _saved(download: Download) -> bytes:
    """Return a download's content, or as much of it as shows that it is too large."""
    with tempfile.TemporaryDirectory(prefix="webagent-") as folder:
        await download.save_as(path := Path(folder, "download"))
        return await asyncio.to_thread(_head, path)


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_LARGEST_PDF + 1)


def _viewers(document: Document) -> Iterator[Document]:
    """Yield the documents that Chromium made to hold its PDF viewer, in any frame."""
    nodes = document.nodes.values()
    if len(nodes) < _VIEWER_NODES and any("internalid" in node.attributes for node in nodes):
        yield document
        return
    for node in nodes:
        if node.document and node.shown:
            yield from _viewers(node.document)


async def _fetched(viewer: Document) -> bytes:
    """Return the content of the PDF in a viewer, from the browser's cache if it is there."""
    assert viewer.frame is not None
    reply = await viewer.frame.target.isolated(viewer.frame.id, call_of("pdf"), awaitPromise=True)
    return base64.b64decode(value_of(reply).rpartition(",")[2])
