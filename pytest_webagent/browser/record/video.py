"""Record a video of an episode from Chromium's screencast, and write it as WebM without ffmpeg."""

import asyncio
import base64
import contextlib
import io
import struct
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps, features
from playwright.async_api import CDPSession, Error, Page

from pytest_webagent.browser.observe.masking import episode_draws_secret
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.browser.record.downloads import NOT_KEPT_SUFFIX
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.hooks import Instrument
from pytest_webagent.redaction.mask import Mask

_NOT_KEPT = "The video was not kept, because a page showed a credential of the task.\n"
_MOST_FRAMES = 1200
_LAST_FRAME_MS = 1000
_STOP_SECONDS = 5
_UNKNOWN_SIZE = b"\x01" + b"\xff" * 7


class Video(Instrument):
    """Records whichever tab last changed. A note replaces the video if a page showed a secret."""

    def __init__(
        self,
        path: Path,
        wanted: Callable[[Episode], bool],
        secrets: Mapping[str, str] | None = None,
    ) -> None:
        if not features.check("webp"):
            raise InputError(
                f"{setting('video')} needs a Pillow that writes WebP: "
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
            write_webm(out, ((at - first, each) for at, each in frames), size, duration)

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
        """Add a picture, keeping the last of each slot of time. Slots widen as the video grows."""
        now = round((time.monotonic() - self._started) * 1000)
        if self._frames and self._frames[-1][0] // self._slot_ms == now // self._slot_ms:
            self._frames.pop()
        self._frames.append((now, image))
        while len(self._frames) > _MOST_FRAMES:
            self._slot_ms *= 2
            self._frames = list({f[0] // self._slot_ms: f for f in self._frames}.values())


def write_webm(
    out: BinaryIO, frames: Iterable[tuple[int, bytes]], size: tuple[int, int], duration_ms: int
) -> None:
    """Write images as a WebM video. Each comes with the millisecond at which it appears.

    A lossy WebP image is one VP8 key frame, so Pillow can encode, and only the container is left to
    write: https://www.matroska.org/technical/elements.html
    """
    out.write(
        _element(0x1A45DFA3, _element(0x4282, b"webm"), _number(0x4287, 2), _number(0x4285, 2))
    )
    out.write(bytes.fromhex("18538067") + _UNKNOWN_SIZE)  # Segment
    start = out.tell()
    writer = [_element(code, b"pytest-webagent") for code in (0x4D80, 0x5741)]
    duration = _element(0x4489, struct.pack(">d", duration_ms))
    out.write(_element(0x1549A966, _number(0x2AD7B1, 1_000_000), duration, *writer))  # Info
    video = _element(0xE0, _number(0xB0, size[0]), _number(0xBA, size[1]))
    ones = [_number(code, 1) for code in (0xD7, 0x73C5, 0x83)]  # Its number, id and type.
    out.write(_element(0x1654AE6B, _element(0xAE, *ones, _element(0x86, b"V_VP8"), video)))
    cues = []
    for at_ms, image in frames:
        place = _element(0xB7, _number(0xF7, 1), _number(0xF1, out.tell() - start))
        cues.append(_element(0xBB, _number(0xB3, at_ms), place))
        block = _element(0xA3, b"\x81\x00\x00\x80", _key_frame(image, size))
        out.write(_element(0x1F43B675, _number(0xE7, at_ms), block))  # Cluster
    out.write(_element(0x1C53BB6B, *cues))
    length = out.tell() - start
    out.seek(start - len(_UNKNOWN_SIZE))
    out.write(_size(length))


def _key_frame(image: bytes, size: tuple[int, int]) -> bytes:
    """Encode an image as a VP8 key frame of the given size."""
    webp = io.BytesIO()
    picture = ImageOps.pad(Image.open(io.BytesIO(image)).convert("RGB"), size)
    picture.save(webp, "WEBP", quality=70, method=0)
    _, _, chunk = webp.getvalue().partition(b"VP8 ")
    return chunk[4 : 4 + int.from_bytes(chunk[:4], "little")]


def _element(code: int, *parts: bytes) -> bytes:
    """Encode one element of the WebM container: its id, its size and its content."""
    content = b"".join(parts)
    return code.to_bytes((code.bit_length() + 7) // 8) + _size(len(content)) + content


def _number(code: int, value: int) -> bytes:
    return _element(code, value.to_bytes(4))


def _size(length: int) -> bytes:
    return (1 << 56 | length).to_bytes(8)
