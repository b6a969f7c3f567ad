"""The element that a click or a key would reach, through frames and shadow roots of any kind."""

from pytest_webagent.browser.act.input_device import Point
from pytest_webagent.browser.pages.tab import Tab
from pytest_webagent.browser.pages.target import Address, Frame, Json, Target, value_of
from pytest_webagent.browser.scripts import script

_DEEPEST = 100


async def element_at(tab: Tab, point: Point | None) -> Address | None:
    """The point is in CSS pixels. With None: the element that has the focus."""
    frame = Frame(tab.target, tab.target.frame_id)
    root, found = await _document_of(frame), None
    for _ in range(_DEEPEST):
        target = frame.target
        inner = (await target.call(root, script("pointing"), "find", point, by_value=False))[
            "result"
        ]
        if "objectId" not in inner:
            break
        node = (await target.send("DOM.describeNode", objectId=inner["objectId"]))["node"]
        found = Address(frame, node["backendNodeId"])
        shadow: Json = next(iter(node.get("shadowRoots", ())), {})
        if node["localName"] in ("iframe", "frame", "object") and "frameId" in node:
            if point is not None:
                reply = await target.call(inner["objectId"], script("pointing"), "inward", point)
                point = value_of(reply)["x"], value_of(reply)["y"]
            frame = Frame(await _target_for(tab, node, target), node["frameId"], found)
            root = await _document_of(frame)
        elif shadow.get("shadowRootType") in ("open", "closed"):
            root = await Address(frame, shadow["backendNodeId"]).resolve()
        else:
            break
    return found


async def _document_of(frame: Frame) -> str:
    reply = await frame.target.isolated(frame.id, "document", returnByValue=False)
    return str(reply["result"]["objectId"])


async def _target_for(tab: Tab, iframe: Json, outer: Target) -> Target:
    if "contentDocument" in iframe:
        return outer
    return (await tab.remote_frames()).get(iframe["frameId"], outer)
