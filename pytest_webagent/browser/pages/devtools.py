"""DevTools sessions on tabs and frames, and the addresses and ids of the elements in them."""

import asyncio
import json
import string
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from pytest_webagent.browser.playwright_internals import listen_plain, send_plain
from pytest_webagent.browser.scripts import script

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Target:
    """A DevTools session on a tab, or on a frame that runs in another process."""

    cdp: CDPSession
    frame_id: str
    """The id of the target's topmost frame."""

    async def send(self, method: str, **params: Any) -> Json:
        return await send_plain(self.cdp, method, params)

    def on(self, event: str, listener: Callable[[Json], object]) -> None:
        listen_plain(self.cdp, event, listener)

    async def run(self, name: str, argument: object = None) -> Any:
        """Call the page script `name` in the page's own JavaScript world, and return its value."""
        reply = await self.send(
            "Runtime.evaluate",
            expression=call_of(name, argument),
            awaitPromise=True,
            returnByValue=True,
        )
        return value_of(reply)

    async def call(
        self, object_id: str, source: str, *arguments: object, by_value: bool = True, **options: Any
    ) -> Json:
        """Call a JavaScript function with a remote object as its `this`, and return the reply."""
        return await self.send(
            "Runtime.callFunctionOn",
            objectId=object_id,
            functionDeclaration=source,
            arguments=[{"value": argument} for argument in arguments],
            awaitPromise=True,
            returnByValue=by_value,
            **options,
        )

    async def world(self, frame_id: str) -> int:
        """Return the id of a frame's isolated world, which the page's scripts cannot reach."""
        world = await self.send("Page.createIsolatedWorld", frameId=frame_id, worldName="webagent")
        return int(world["executionContextId"])

    async def isolated(self, frame_id: str, expression: str, **options: Any) -> Json:
        """Evaluate an expression in a frame's isolated world, and return the reply."""
        options = {"contextId": await self.world(frame_id), "returnByValue": True, **options}
        return await self.send("Runtime.evaluate", expression=expression, **options)


@dataclass(frozen=True)
class Frame:
    """One document of a tab, with the iframe element that holds it, if there is one."""

    target: Target
    id: str
    owner: "Address | None" = None


@dataclass(frozen=True)
class Address:
    """An element of the live page: its frame, and Chromium's id for its node."""

    frame: Frame
    backend_id: int

    async def resolve(self) -> str:
        """Return the element's remote object id, in its frame's isolated world."""
        target = self.frame.target
        resolved = await target.send(
            "DOM.resolveNode",
            backendNodeId=self.backend_id,
            executionContextId=await target.world(self.frame.id),
        )
        if "objectId" not in resolved["object"]:
            raise Error("the element has gone")
        return str(resolved["object"]["objectId"])


def call_of(name: str, argument: object = None) -> str:
    """Return JavaScript that calls the page script `name` with one argument."""
    return f"({script(name)})({json.dumps(argument)})"


def value_of(reply: Json) -> Any:
    """Return the value in a DevTools reply to a script, or raise the script's exception."""
    if details := reply.get("exceptionDetails"):
        raise Error(details.get("exception", {}).get("description") or details["text"])
    return reply["result"].get("value")


class ElementIds:
    """Gives a document's elements the ids that agents use, such as `12`, or `a3` in a frame.

    Elements are numbered in the order first seen, as Chromium's own ids differ between runs.
    """

    def __init__(self, document: int = -1) -> None:
        self.document = document
        """Which of the tab's documents these ids belong to."""
        self.addresses: dict[str, Address] = {}
        self._ids: dict[tuple[Target, int], str] = {}
        self._prefixes: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, frame: Frame, backend_id: int) -> str:
        """Return an element's id, giving it the next free one if it is new."""
        key = (frame.target, backend_id)
        if key not in self._ids:
            if frame.id not in self._prefixes:
                self._prefixes[frame.id] = _letters(len(self._prefixes))
            prefix = self._prefixes[frame.id]
            self._counts[prefix] += 1
            self._ids[key] = f"{prefix}{self._counts[prefix]}"
            self.addresses[self._ids[key]] = Address(frame, backend_id)
        return self._ids[key]


def _letters(number: int) -> str:
    """Return the id prefix of the frame with this number: '', 'a' to 'z', 'aa' and so on."""
    if number == 0:
        return ""
    rest, last = divmod(number - 1, 26)
    return _letters(rest) + string.ascii_lowercase[last]


async def run_in_frames(scope: BrowserContext | Page, source: str) -> None:
    """Evaluate `source` in each frame that has a document. One that goes away is skipped."""
    pages = [scope] if isinstance(scope, Page) else scope.pages
    frames = [frame for page in pages for frame in page.frames if frame.url]
    await asyncio.gather(*(frame.evaluate(source) for frame in frames), return_exceptions=True)
