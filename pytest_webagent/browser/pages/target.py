"""A DevTools session on a tab, or on a frame that runs in another process."""

import json
from dataclasses import dataclass
from typing import Any

from playwright.async_api import CDPSession, Error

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
