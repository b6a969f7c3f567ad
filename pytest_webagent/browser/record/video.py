"""A video of whichever of an episode's tabs last changed, from Chromium's screencast."""

import asyncio
import base64
import contextlib
import io
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PIL import Image, features
from playwright.async_api import CDPSession, Error, Page

from pytest_webagent.browser.observe.masking import episode_draws_secret
from pytest_webagent.browser.pages.downloads import NOT_KEPT_SUFFIX
from pytest_webagent.browser.pages.target import Json
from pytest_webagent.browser.record import webm
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.instrument import Instrument
from pytest_webagent.redaction.mask import Mask

_NOT_KEPT = "The video was not kept, because a page showed a credential of the task.\n"
_MOST_FRAMES = 1200
_LAST_FRAME_MS = 1000
_STOP_SECONDS = 5


class Video(Instrument):
    """Records a video. A note takes its place if a page has shown one of `secrets`."""

    def __init__(
        self,
        path: Path,
        wanted: Callable[[Episode], bool],
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        if not features.check("webp"):
            raise InputError(
                "--webagent-video needs a Pillow that writes WebP: "
                "pip install --force-reinstall --only-binary=pillow pillow"
            )
        self._path, self._wanted, self._mask = path, wanted, Mask(secrets or {}, {})
        self._sessions: dict[Page, CDPSession] = {}
        self._frames: list[tuple[int, bytes]] = []
        self._slot_ms = 100

    async def start(self, page: Page) -> None:
        self._started = time.monotonic()
        page.context.on("page", self._watch)
        await self._watch(page)

    async def stop(self, page: Page) -> None:
        page.context.remove_listener("page", self._watch)
        sessions, self._sessions = self._sessions, {}
        with contextlib.suppress(Error, TimeoutError):  # The page has crashed or hangs.
            async with asyncio.timeout(_STOP_SECONDS):
                still_open = [each for each in sessions if not each.is_closed()]
                for last in still_open[-1:]:  # The screencast may lag behind the last action.
                    self._add(await last.screenshot(type="jpeg", caret="initial", scale="css"))
                for each in still_open:
                    await sessions[each].detach()

    def conclude(self, episode: Episode) -> Episode:
        if self._frames and self._wanted(episode):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if episode_draws_secret(episode, self._mask):
                note = self._path.with_name(self._path.name + NOT_KEPT_SUFFIX)
                note.write_text(_NOT_KEPT, encoding="utf-8")
            else:
                self._write()
        self._frames = []
        return episode

    def _write(self) -> None:
        first, (last, image) = self._frames[0][0], self._frames[-1]
        frames = [*self._frames, (last + _LAST_FRAME_MS, image)]
        with self._path.open("wb") as out:
            size, duration = Image.open(io.BytesIO(image)).size, frames[-1][0] - first
            webm.write(out, ((at - first, each) for at, each in frames), size, duration)

    async def _watch(self, page: Page) -> None:
        with contextlib.suppress(Error):  # A popup may close at once.
            session = self._sessions[page] = await page.context.new_cdp_session(page)
            session.on("Page.screencastFrame", partial(self._on_frame, session))
            await session.send("Page.startScreencast", {"format": "jpeg", "quality": 80})

    async def _on_frame(self, session: CDPSession, frame: Json) -> None:
        if self._sessions:
            self._add(base64.b64decode(frame["data"]))
        with contextlib.suppress(Error):
            await session.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    def _add(self, image: bytes) -> None:
        """The last picture of each slot of time is kept. Slots widen as the video grows."""
        now = round((time.monotonic() - self._started) * 1000)
        if self._frames and self._frames[-1][0] // self._slot_ms == now // self._slot_ms:
            self._frames.pop()
        self._frames.append((now, image))
        while len(self._frames) > _MOST_FRAMES:
            self._slot_ms *= 2
            self._frames = list({f[0] // self._slot_ms: f for f in self._frames}.values())
