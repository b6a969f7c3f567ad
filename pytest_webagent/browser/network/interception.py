"""Pause requests in the browser itself.

Playwright's routes see neither the request that follows a redirect nor those of shared workers.
The browser's own DevTools session sees both, but it sees them for every context.
"""

import asyncio
import base64
import contextlib
import json
from collections.abc import Awaitable, Callable, Iterable

from playwright.async_api import Error, Frame, Page

from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.core.errors import InputError

_FRAME_TREE_SECONDS = 5


class Interception:
    """Pauses a browser's requests, and hands each to `handle` to continue, answer or fail.

    Several can be active in one browser. Chromium asks them in no fixed order.
    """

    def __init__(self, handle: Callable[[Json], Awaitable[None]]) -> None:
        self._handle = handle
        self._handling: set[asyncio.Task[None]] = set()
        self._ours: dict[str, bool] = {}

    async def start(self, page: Page, needed_for: str) -> None:
        """Connect to the browser of `page`. Nothing is paused before `pause` is called."""
        self._context = page.context
        if self._context.browser is None:
            raise InputError(f"{needed_for} needs a page whose context belongs to a browser")
        own = (await self._ask(page, "Target.getTargetInfo"))["targetInfo"]
        self._context_id, self._ours[own["targetId"]] = own.get("browserContextId"), True
        self.cdp = await self._context.browser.new_browser_cdp_session()
        self.cdp.on("Fetch.requestPaused", self._on_paused)

    async def pause(self, patterns: list[Json]) -> None:
        """Pause the requests that match these patterns of `Fetch.enable`, and no others."""
        await self.cdp.send("Fetch.enable", {"patterns": patterns})

    async def drain(self) -> None:
        """Wait for the requests that are being handled, as `stop` would let them all go."""
        if self._handling:
            await asyncio.wait(self._handling)

    async def stop(self) -> None:
        with contextlib.suppress(Error):
            await self.cdp.detach()

    async def send(self, method: str, event: Json, **more: object) -> Json:
        """Call a method of the Fetch domain on a paused request."""
        return await self.cdp.send(f"Fetch.{method}", {"requestId": event["requestId"], **more})

    async def targets(self) -> dict[str, Json]:
        """Return our context's pages, workers and out-of-process frames, by target id."""
        return {each["targetId"]: each for each in await self._all_targets() if self._owns(each)}

    async def is_ours(self, frame_id: str) -> bool:
        """Whether a frame or worker is in our context. One that cannot be placed counts as ours."""
        if frame_id not in self._ours:
            targets = await self._all_targets()
            self._ours |= {each["targetId"]: self._owns(each) for each in targets}
            if frame_id not in self._ours:
                pages = [self._owns(each) for each in targets if each["type"] == "page"]
                unannounced = sum(pages) > len(self._context.pages)
                self._ours[frame_id] = (
                    all(pages) or unannounced or await self.may_hold(self._context.pages, frame_id)
                )
        return self._ours[frame_id]

    async def may_hold(self, pages: Iterable[Page], frame_id: str) -> bool:
        """Whether an inner frame is in one of these pages, or one of them is too busy to say."""
        for frame in [frame for page in pages for frame in page.frames]:
            try:
                async with asyncio.timeout(_FRAME_TREE_SECONDS):
                    if frame_id in json.dumps(await self._ask(frame, "Page.getFrameTree")):
                        return True
            except TimeoutError:
                return True
            except Error:  # The frame is in its parent's process, or it is gone.
                continue
        return False

    def _owns(self, target: Json) -> bool:
        return bool(target.get("browserContextId") == self._context_id)

    async def _all_targets(self) -> list[Json]:
        return list((await self.cdp.send("Target.getTargets"))["targetInfos"])

    async def _ask(self, target: Page | Frame, method: str) -> Json:
        session = await self._context.new_cdp_session(target)
        reply = await session.send(method)
        await session.detach()
        return reply

    def _on_paused(self, event: Json) -> None:
        async def handle() -> None:
            with contextlib.suppress(Error):  # The request or its page is gone already.
                await self._handle(event)

        self._handling.add(task := asyncio.create_task(handle()))
        task.add_done_callback(self._handling.discard)


def is_response(event: Json) -> bool:
    """Whether a request was paused at its response, and not before it was sent."""
    return "responseStatusCode" in event or "responseErrorReason" in event


def body_of(event: Json) -> bytes:
    """Return the body of a paused request, without the content of files from the disk."""
    pieces = event["request"].get("postDataEntries", ())
    return b"".join(base64.b64decode(piece.get("bytes", "")) for piece in pieces)


def headers_of(event: Json) -> dict[str, str]:
    """Return the headers of a paused request, by lower-case name."""
    return {name.lower(): value for name, value in event["request"]["headers"].items()}


def changed_headers(event: Json, changes: dict[str, str | None]) -> list[Json]:
    """Return a request's headers for `continueRequest`, with `changes` made. None removes one."""
    # Chromium reports the cookies that it would send, and adds them again by itself.
    dropped = {"cookie", *map(str.lower, changes)}
    kept = {k: v for k, v in event["request"]["headers"].items() if k.lower() not in dropped}
    return [{"name": k, "value": v} for k, v in (kept | changes).items() if v is not None]
