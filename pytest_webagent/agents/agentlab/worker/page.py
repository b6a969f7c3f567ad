"""The page's part of a BrowserGym observation."""

from functools import partial
from typing import Any

from browsergym.core import observation as upstream
from playwright.sync_api import Error

from pytest_webagent.bridge.serve import ask_host

Json = dict[str, Any]
_ATTEMPTS = 5
_PROPERTIES = ("main_frame", "frames", "child_frames", "context", "name")


class _Remote:
    """A proxy with Playwright's sync API for one of the host's Playwright objects."""

    def __init__(self, number: int) -> None:
        self._number = number

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Remote) and other._number == self._number

    def __getattr__(self, name: str) -> Any:
        return self._use(name) if name in _PROPERTIES else partial(self._use, name)

    def _use(self, name: str, *arguments: object) -> Any:
        sent = [
            {"remote": a._number} if isinstance(a, _Remote) else {"value": a} for a in arguments
        ]
        return _received(ask_host("use", number=self._number, name=name, arguments=sent))


def _received(answer: Json) -> Any:
    if "error" in answer:
        raise Error(answer["error"])
    if "each" in answer:
        return [*map(_received, answer["each"])]
    return _Remote(answer["remote"]) if "remote" in answer else answer["value"]


def extracted(scale: float) -> Json:
    """Read the page with BrowserGym's own code, so that an agent sees what it would see there."""
    page = _Remote(0)
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            upstream._pre_extract(page, lenient=not attempts_left)
            dom = upstream.extract_dom_snapshot(page)
            tree = upstream.extract_merged_axtree(page)
            focused = upstream.extract_focused_element_bid(page)
            break
        except (Error, upstream.MarkingError):  # A frame came or went.
            if not attempts_left:
                raise
        finally:
            upstream._post_extract(page)
    return _page(dom, tree, upstream.extract_dom_extra_properties(dom, scale), focused)


def translated(nodes: list[Json], html: str) -> Json:
    """Build BrowserGym's view of the page from the host's tree and HTML, with the host's ids."""
    tree: list[Json] = []
    path: list[Json] = []
    extra, focused = {}, ""
    for index, node in enumerate(nodes or [{"role": "RootWebArea", "depth": 0}]):
        properties = node.get("properties", {})
        line = {
            "nodeId": str(index),
            "childIds": [],
            "role": {"value": node["role"]},
            "name": {"value": node.get("name", "")},
            "properties": [{"name": k, "value": {"value": v}} for k, v in properties.items()],
        }
        if node.get("value") is not None:
            line["value"] = {"value": node["value"]}
        if bid := node.get("id"):
            line["browsergym_id"] = bid
            focused = bid if properties.get("focused") else focused
            extra[bid] = {
                "visibility": float(node["visible"]),
                "bbox": node["box"],
                "clickable": node["clickable"],
                "set_of_marks": node["clickable"] and node["visible"],
            }
        del path[max(node["depth"], 1) :]
        if path:
            path[-1]["childIds"].append(line["nodeId"])
        path.append(line)
        tree.append(line)
    # BrowserGym prints a text node as it is, so one such node can stand for the whole document.
    columns = {"parentIndex": [-1], "nodeType": [3], "nodeName": [0], "nodeValue": [1]}
    rest = {"attributes": [[]], "contentDocumentIndex": {"index": [], "value": []}}
    dom = {"strings": ["#text", html], "documents": [{"nodes": columns | rest}]}
    return _page(dom, {"nodes": tree}, extra, focused)


def locations(dom: Json) -> dict[str, list[tuple[str, int]]]:
    """For each bid, the frame and backend id of each iframe around it, and then its own."""
    strings, found = dom["strings"], {}

    def read(document: Json, around: list[tuple[str, int]]) -> None:
        nodes, frame = document["nodes"], strings[document["frameId"]]
        for backend_id, pairs in zip(nodes["backendNodeId"], nodes["attributes"], strict=True):
            for name, value in zip(pairs[::2], pairs[1::2], strict=True):
                if strings[name] == "bid":
                    found[strings[value]] = [*around, (frame, backend_id)]
        inner = nodes["contentDocumentIndex"]
        for owner, index in zip(inner["index"], inner["value"], strict=True):
            read(dom["documents"][index], [*around, (frame, nodes["backendNodeId"][owner])])

    read(dom["documents"][0], [])
    return found


def _page(dom: Json, tree: Json, extra: Json, focused: str) -> Json:
    return {
        "dom_object": dom,
        "axtree_object": tree,
        "extra_element_properties": extra,
        "focused_element_bid": focused,
    }
