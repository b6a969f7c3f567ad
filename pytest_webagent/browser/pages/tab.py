"""One browser tab: its DevTools sessions, its screenshots, and waiting for it to settle."""

import asyncio
import base64
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from playwright.async_api import Frame as PlaywrightFrame

from pytest_webagent.browser.pages.activity import Activity
from pytest_webagent.browser.pages.devtools import ElementIds, Json, Target, call_of
from pytest_webagent.browser.scripts import script

VIRTUAL_STEP_MS = 500  # What BrowserGym waits after an action.
_JPEG_QUALITY = 85
_BODY_SECONDS = 1
_DATA_REQUESTS = ("fetch", "xhr", "script")


class WaitClock:
    """The clock for limits on waiting for a page. It stands still while a person is asked."""

    def __init__(self) -> None:
        self._lost = 0.0
        self._stopped_at: float | None = None

    def now(self) -> float:
        return (self._stopped_at or time.monotonic()) - self._lost

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Stop the clock for a block. Such blocks must not overlap."""
        self._stopped_at = since = time.monotonic()
        try:
            yield
        finally:
            self._stopped_at = None
            self._lost += time.monotonic() - since


@dataclass(frozen=True)
class Timing:
    """How long a tab may take to settle, and whether its pages run on the virtual clock."""

    settle_seconds: float
    """The longest wait for requests, timers and changes."""
    epoch_ms: int | None = None
    """When a document's virtual clock starts, or None for the real clock."""
    clock: WaitClock = field(default_factory=WaitClock, compare=False)

    @property
    def script(self) -> str:
        """The page script that tracks a document's timers, on the real or the virtual clock."""
        clock = call_of("real_time" if self.epoch_ms is None else "virtual_time", self.epoch_ms)
        return f"{clock};{call_of('watch')}"


class Tab:
    """One tab of an episode: its Playwright page, DevTools target, activity and element ids."""

    def __init__(self, page: Page, target: Target, timing: Timing) -> None:
        self.page = page
        self.target = target
        self.activity = Activity(target.frame_id)
        self.ids = ElementIds()
        self.opener: Tab | None = None
        self.reused = False
        """Whether the first entry of the tab's history is from an earlier episode."""
        self.virtual = timing.epoch_ms is not None
        self._timing = timing
        self._remote: dict[PlaywrightFrame, Target] = {}
        self._emulated_scale = 1.0

    @classmethod
    async def attach(cls, page: Page, timing: Timing) -> "Tab":
        """Open a DevTools session on a page, and return the page as a tab."""
        tab = cls(page, await _target_of(await page.context.new_cdp_session(page)), timing)
        tab.activity.watch(tab.target)
        await asyncio.gather(
            tab._prepare(tab.target),
            tab.target.send("Network.enable", maxTotalBufferSize=0, maxPostDataSize=1000),
        )
        return tab

    def reuse(self, timing: Timing) -> "Tab":
        """Hand the tab to a later episode, which must use the same kind of clock."""
        self.reused, self._timing = True, timing
        return self

    async def detach(self) -> None:
        """Close the tab's DevTools sessions, and give its page its own clock and timers back."""
        for frame in self.loaded_frames():
            with contextlib.suppress(Error):
                await frame.evaluate(script("release_time"))
        for target in (self.target, *self._remote.values()):
            with contextlib.suppress(Error):
                await target.cdp.detach()

    def loaded_frames(self) -> list[PlaywrightFrame]:
        """Return the frames that have a document. A call to any other would wait for one."""
        return [frame for frame in self.page.frames if frame.url]

    async def remote_frames(self) -> dict[str, Target]:
        """Return a DevTools target for each frame that runs in another process, by frame id."""

        async def connect(frame: PlaywrightFrame) -> None:
            if known := self._remote.get(frame):
                with contextlib.suppress(Error):  # It fails once the frame has changed process.
                    await known.send("Page.getFrameTree")
                    return
                del self._remote[frame]
            with contextlib.suppress(Error):  # It fails for a frame in its parent's process.
                target = await _target_of(await self.page.context.new_cdp_session(frame))
                await self._prepare(target)
                self._remote[frame] = target

        self._remote = {f: target for f, target in self._remote.items() if not f.is_detached()}
        await asyncio.gather(*(connect(f) for f in self.page.frames if f.parent_frame))
        return {target.frame_id: target for target in self._remote.values()}

    async def settle(self, advance_ms: float, min_frames: int = 1) -> None:
        """Wait until a round of the page's own activity starts no request and no navigation.

        A virtual clock is moved on by `advance_ms`. At least `min_frames` frames are drawn.
        """
        activity, limit = self.activity, self._timing.settle_seconds
        now = self._timing.clock.now
        activity.begin_wait()
        deadline, first, navigated = now() + limit, True, False
        while not self.page.is_closed():
            if activity.navigating:
                await self._arrive()
                if not navigated:  # The page that it arrives at gets a wait of its own.
                    deadline, navigated = now() + limit, True
            left = max(deadline - now(), 0)
            await activity.until(lambda: activity.idle or self.page.is_closed(), left)
            before = activity.progress
            left = max(deadline - now(), 0)
            await self._run_settle(
                limitMs=left * 1000,
                minFrames=min_frames,
                endless=sorted(activity.endless_timers),
                first=first,
            )
            first, min_frames = False, 1
            # Virtual time moves only while nothing is under way, so no timer races with a reply.
            if self.virtual and (left == 0 or (activity.idle and before == activity.progress)):
                await self._run_settle(advanceMs=advance_ms)
                advance_ms = 0
            if left == 0 or (not self.virtual and now() >= deadline):
                activity.give_up()
                return
            if activity.idle and before == activity.progress:
                return

    async def finish_loading(self) -> None:
        """Wait for what the page began to load before it was attached, which no event tells of."""
        with contextlib.suppress(Error, TimeoutError):
            async with asyncio.timeout(self._timing.settle_seconds):
                await self.page.wait_for_load_state(timeout=0)
                begun = [r for r in await self.page.requests() if r.resource_type in _DATA_REQUESTS]
                await asyncio.gather(*(each.response() for each in begun), return_exceptions=True)
                # Sizes are known at the end of a body, which never comes if the page reads none.
                async with asyncio.timeout(_BODY_SECONDS):
                    await asyncio.gather(*(each.sizes() for each in begun), return_exceptions=True)

    async def _arrive(self) -> None:
        """Wait for the site's answer without limit, and for the rest of its document within one."""
        activity, closed = self.activity, self.page.is_closed
        await activity.until(lambda: not activity.awaits_site or closed(), None)
        limit = self._timing.settle_seconds
        if not await activity.until(lambda: not activity.navigating or closed(), limit):
            if await self._has_content():
                activity.arrived()
            await activity.until(lambda: not activity.navigating or closed(), None)

    async def _has_content(self) -> bool:
        with contextlib.suppress(Error):
            reply = await self.target.send("Runtime.evaluate", expression="!!document.body")
            return bool(reply["result"].get("value")) and not self.activity.awaits_site
        return False

    async def screenshot(self, view: Json, *, may_emulate: bool) -> bytes:
        """Take a JPEG of the viewport, starting again if the document is replaced meanwhile."""
        # Chromium may never answer a request for a document that has gone.
        while True:
            taking = asyncio.create_task(self._screenshot(view, may_emulate))
            replaced = asyncio.create_task(self.activity.next_document(self.activity.documents))
            try:
                await asyncio.wait([taking, replaced], return_when=asyncio.FIRST_COMPLETED)
                if taking.done():
                    return taking.result()
            finally:
                taking.cancel()
                replaced.cancel()

    async def _screenshot(self, view: Json, may_emulate: bool) -> bytes:
        """Take a JPEG over CDP if possible, as Playwright's call takes three times as long."""
        if view["density"] != self._emulated_scale:
            if not may_emulate:
                return await self.page.screenshot(
                    type="jpeg", quality=_JPEG_QUALITY, caret="initial"
                )
            await self.emulate(view["width"], view["height"], view["density"])
        reply = await self.target.send(
            "Page.captureScreenshot", format="jpeg", quality=_JPEG_QUALITY, optimizeForSpeed=True
        )
        return base64.b64decode(reply["data"])

    async def emulate(self, width: int, height: int, scale: float) -> None:
        """Repeat the context's screen settings in our DevTools session, for its screenshots."""
        if scale == self._emulated_scale:
            return
        self._emulated_scale = scale
        await self.target.send(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            screenWidth=width,
            screenHeight=height,
            deviceScaleFactor=scale,
            mobile=False,
        )

    async def _prepare(self, target: Target) -> None:
        """Install the timing script in a target's present and future documents."""
        source = self._timing.script
        await asyncio.gather(
            target.send("Page.enable"),
            target.send(
                "Page.addScriptToEvaluateOnNewDocument", source=source, runImmediately=True
            ),
        )

    async def _run_settle(self, **arguments: object) -> None:
        """Run settle.js in every frame of the tab, and note the timers that never end."""

        async def run(frame: PlaywrightFrame | None) -> None:
            with contextlib.suppress(Error):  # The document went away; the next round sees that.
                report: Any = await (
                    frame.evaluate(script("settle"), arguments)
                    if frame
                    else self.target.run("settle", arguments)
                )
                self.activity.settled(report)

        inner = [frame for frame in self.loaded_frames() if frame.parent_frame]
        await asyncio.gather(run(None), *map(run, inner))


async def _target_of(cdp: CDPSession) -> Target:
    """Wrap a DevTools session as a target, whose id is also that of its topmost frame."""
    return Target(cdp, (await cdp.send("Target.getTargetInfo"))["targetInfo"]["targetId"])
