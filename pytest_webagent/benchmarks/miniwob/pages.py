"""MiniWoB's pages, served from disk under an address that is the same on every machine."""

import base64
import contextlib
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakSet

from pytest_webagent.core.errors import InputError

ORIGIN = "http://miniwob.localhost"
# They need reflexes in real time, and no published agent score includes them.
_REAL_TIME_TASKS = ("button-delay", "chase-circle", "hover-shape", "moving-items", "simon-says")
_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".gif": "image/gif",
    ".png": "image/png",
    ".json": "application/json",
    ".woff": "font/woff",
}
_served: WeakSet[Any] = WeakSet()


@cache
def folder() -> Path:
    """Return the folder of the `miniwob` package that holds the pages."""
    spec = find_spec("miniwob")  # Importing it would load Selenium, Gymnasium and NumPy.
    for location in (spec and spec.submodule_search_locations) or ():
        if (html := Path(location) / "html").is_dir():
            return html.resolve()
    raise InputError("the MiniWoB pages are missing. Run `pip install miniwob==1.1.0`.")


@cache
def task_names() -> tuple[str, ...]:
    names = (page.stem for page in (folder() / "miniwob").glob("*.html"))
    return tuple(sorted(name for name in names if name not in _REAL_TIME_TASKS))


def url_of(name: str) -> str:
    return f"{ORIGIN}/miniwob/{name}.html"


async def load(page: Any, url: str, viewport: object) -> None:
    """Open one of the package's pages, at the size that its task is made for."""
    if page.viewport_size != viewport:  # A page that the user made.
        await page.set_viewport_size(viewport)
    await serve(page)
    await page.goto(url)


async def evaluate_at(page: Any, url: str, source: str) -> Any:
    """Return the value of a script in the page, or None if the page has left `url`."""
    return await page.evaluate(source) if page.url.partition("#")[0] == url else None


async def serve(page: Any) -> None:
    """Answer a page's requests for MiniWoB files from disk, over CDP and with no socket.

    A Playwright route would turn the cache off, and each script would be sent and compiled again.
    """
    if page in _served:
        return
    _served.add(page)
    cdp = await page.context.new_cdp_session(page)

    async def answer(event: dict[str, Any]) -> None:
        reply = {"requestId": event["requestId"], **_response(event["request"]["url"])}
        with contextlib.suppress(Exception):  # The episode may end with a request under way.
            await cdp.send("Fetch.fulfillRequest", reply)

    cdp.on("Fetch.requestPaused", answer)
    await cdp.send("Fetch.enable", {"patterns": [{"urlPattern": f"{ORIGIN}/*"}]})


@lru_cache(maxsize=256)
def _response(url: str) -> dict[str, Any]:
    """Build the CDP response for a MiniWoB URL: the file, or a 404."""
    with contextlib.suppress(OSError, ValueError):
        path = (folder() / unquote(urlsplit(url).path).lstrip("/")).resolve()
        if path.is_relative_to(folder()) and path.suffix in _TYPES:
            # A picture from the cache would have its size sooner than one that is loaded.
            caching = "max-age=31536000, immutable" if path.suffix == ".js" else "no-store"
            headers = {"Content-Type": _TYPES[path.suffix], "Cache-Control": caching}
            return {
                "responseCode": 200,
                "responseHeaders": [{"name": k, "value": v} for k, v in headers.items()],
                "body": base64.b64encode(path.read_bytes()).decode(),
            }
    return {"responseCode": 404, "body": ""}
