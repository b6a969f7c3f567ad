"""Read from a Playwright page what a person sees on it, and the status that it was served with."""

import asyncio
import re
from contextlib import suppress
from importlib.resources import files
from typing import Any, NamedTuple

from pytest_webagent.core import TextMask

_TEXTS = files(__package__).joinpath("texts.js").read_text(encoding="utf-8")
_FRAME_MARK = re.compile("\0([0-9]+)\0")


class Response(NamedTuple):
    """The address and HTTP status of a document. The status is 0 if no server sent it."""

    url: str
    status: int


async def visible_text(page: Any, mask: TextMask) -> str:
    """Return the masked text that a person can see on a page and its frames, a line per block."""
    text = mask.hide_split(await whole_text(page.main_frame))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


async def whole_text(frame: Any, exposed: Any = None) -> str:
    """Return the visible text of a frame and its inner frames. A tab ends each cell and control.

    `exposed` is the part of an inner frame that its parent lets show.
    """
    children, owners = await _child_frames(frame)
    source = f"(given) => ({_TEXTS})([document.documentElement].filter(Boolean), given)"
    found = await frame.evaluate(source, {"selector": None, "frames": owners, "exposed": exposed})
    parts = _FRAME_MARK.split("".join(filter(None, found["texts"])))
    shown = (
        whole_text(children[index], found["exposed"][index]) for index in map(int, parts[1::2])
    )
    inner = await asyncio.gather(*shown, return_exceptions=True)  # A frame may have gone.
    parts[1::2] = [text if isinstance(text, str) else "" for text in inner]
    return "".join(parts)


async def texts_of(frame: Any, selector: str, exposed: Any = None) -> list[str]:
    """Return the visible text of each element that a selector finds, in inner frames too."""
    children, owners = await _child_frames(frame)
    given = {"selector": selector, "frames": owners, "exposed": exposed}
    found = await frame.locator(selector).evaluate_all(_TEXTS, given)
    texts = [_FRAME_MARK.sub("", text) for text in found["texts"] if text is not None]
    for child, part in zip(children, found["exposed"], strict=True):
        with suppress(Exception):  # The frame has gone.
            texts += await texts_of(child, selector, part) if part else []
    return texts


async def response_of(page: Any) -> Response:
    """Return the response that loaded the page, even if scripts have changed its URL since."""
    # In the page's own world, a script or a fake clock can replace `performance`.
    session = await page.context.new_cdp_session(page)
    try:
        frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]
        world = await session.send("Page.createIsolatedWorld", {"frameId": frame["id"]})
        question = {
            "expression": "performance.getEntriesByType('navigation')[0]?.toJSON()",
            "contextId": world["executionContextId"],
            "returnByValue": True,
        }
        entry = (await session.send("Runtime.evaluate", question))["result"].get("value") or {}
    finally:
        await session.detach()
    return Response(entry.get("name", page.url), entry.get("responseStatus", 0))


async def _child_frames(frame: Any) -> tuple[list[Any], list[Any]]:
    """Return the loaded frames directly inside a frame, and the elements that hold them."""
    children = [child for child in frame.child_frames if child.url]
    asked = (child.frame_element() for child in children)
    owners = await asyncio.gather(*asked, return_exceptions=True)  # A frame may have gone.
    kept = [index for index, owner in enumerate(owners) if not isinstance(owner, BaseException)]
    return [children[index] for index in kept], [owners[index] for index in kept]
