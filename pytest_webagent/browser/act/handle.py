"""An element of the live page, found by the id that an observation gave it."""

from typing import Any

from playwright.async_api import Error

from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.pages.target import Address, value_of
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.errors import ActionError

_PATIENCE_MS = 500


class Handle:
    def __init__(self, tab: Tab, bid: str) -> None:
        self._bid = bid = bid.strip().removeprefix("[").removesuffix("]")
        if bid not in tab.ids.addresses:
            raise ActionError(f"there is no element with the id {bid[:40]!r} on this page")
        if tab.ids.document != tab.activity.documents:
            raise ActionError(f"element {bid} is gone: the page has navigated")
        self.address = tab.ids.addresses[bid]
        # Under a virtual clock nothing changes while we wait.
        self._patience_ms = 0 if tab.virtual else _PATIENCE_MS

    async def call(self, operation: str, **arguments: object) -> Any:
        """Run an operation of element.js."""
        return await self._call(self.address, operation, arguments)

    async def point(self, *, enabled: bool = False) -> tuple[float, float]:
        """Scroll to the element and return where the pointer would hit it, in CSS pixels."""
        return await self._outward(await self.call("point", enabled=enabled))

    async def click_point(self) -> tuple[float, float] | None:
        """None if the click needs no pointer and has been made."""
        point = await self.call("point", enabled=True, picks=True)
        return await self._outward(point) if point else None

    async def origin(self) -> str:
        """Of the element's frame, read where no script of the page can change it."""
        frame = self.address.frame
        return str(value_of(await frame.target.isolated(frame.id, "origin")))

    async def set_files(self, paths: list[str]) -> None:
        await self.address.frame.target.send(
            "DOM.setFileInputFiles", files=paths, backendNodeId=self.address.backend_id
        )

    async def _outward(self, point: dict[str, Any]) -> tuple[float, float]:
        frame = self.address.frame
        while frame.owner is not None:
            point = await self._call(frame.owner, "outward", point)
            frame = frame.owner.frame
        return point["x"], point["y"]

    async def _call(self, address: Address, operation: str, arguments: dict[str, Any]) -> Any:
        try:
            object_id = await address.resolve()
        except Error:
            raise ActionError(f"element {self._bid} is no longer on the page") from None
        arguments = {**arguments, "patienceMs": self._patience_ms}
        result = value_of(
            await address.frame.target.call(object_id, script("element"), operation, arguments)
        )
        if "refusal" in result:
            raise ActionError(f"element {self._bid} {result['refusal']}")
        return result.get("value")
