"""A DevTools session on a tab, or on a frame that runs in another process."""

import asyncio
import json
import string
from collections import Counter
from dataclasses import dataclass
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from pytest_webagent.browser.scripts import script

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Target:
    cdp: CDPSession
    frame_id: str
    """Of its topmost frame."""

    async def send(self, method: str, **params: Any) -> Json:
        return await self.cdp.send(method, params)

    async def run(self, name: str, argument: object = None) -> Any:
        """Call a script's function in the page's own world."""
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
        """Call a function with that object as its `this`."""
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
        """The id of a context in that frame which the page's scripts cannot reach or change."""
        world = await self.send("Page.createIsolatedWorld", frameId=frame_id, worldName="webagent")
        return int(world["executionContextId"])

    async def isolated(self, frame_id: str, expression: str, **options: Any) -> Json:
        options = {"contextId": await self.world(frame_id), "returnByValue": True, **options}
        return await self.send("Runtime.evaluate", expression=expression, **options)


@dataclass(frozen=True)
class Frame:
    """One document, and the iframe element that holds it."""

    target: Target
    id: str
    owner: "Address | None" = None


@dataclass(frozen=True)
class Address:
    """Where an element lives."""

    frame: Frame
    backend_id: int

    async def resolve(self) -> str:
        """Its object id, in the world that the page's scripts cannot reach."""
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
    return f"({script(name)})({json.dumps(argument)})"


def value_of(reply: Json) -> Any:
    if details := reply.get("exceptionDetails"):
        raise Error(details.get("exception", {}).get("description") or details["text"])
    return reply["result"].get("value")


class ElementIds:
    """Chromium's own node ids differ between runs; these depend only on what the page did."""

    def __init__(self, document: int = -1) -> None:
        self.document = document
        """Which of the tab's documents these ids belong to."""
        self.addresses: dict[str, Address] = {}
        self._ids: dict[tuple[Target, int], str] = {}
        self._prefixes: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def of(self, frame: Frame, backend_id: int) -> str:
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
    """'', 'a' to 'z', 'aa' and so on."""
    if number == 0:
        return ""
    rest, last = divmod(number - 1, 26)
    return _letters(rest) + string.ascii_lowercase[last]


async def run_in_frames(scope: BrowserContext | Page, source: str) -> None:
    """Evaluate `source` in each frame that has a document. One that goes away is skipped."""
    pages = [scope] if isinstance(scope, Page) else scope.pages
    frames = [frame for page in pages for frame in page.frames if frame.url]
    await asyncio.gather(*(frame.evaluate(source) for frame in frames), return_exceptions=True)
