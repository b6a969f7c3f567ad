"""A page's tree with the nesting that it leaves out, by which a replay tells rows apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from pytest_webagent.browser.observe.dom import Document, Node
from pytest_webagent.browser.observe.semantics import tidy
from pytest_webagent.browser.pages.devtools import Address
from pytest_webagent.browser.scripts import script
from pytest_webagent.core.actions import bare_id
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.observation import Element

VOLATILE = "<volatile>"
"""Stands for the text of an element that one of the task's `volatile` selectors matches."""


@dataclass(eq=False, slots=True)
class Item:
    """An element or a text of a page. A wrapper that the tree leaves out is an item too."""

    index: int
    parent: "Item | None" = field(repr=False)
    line: Element | None
    node: Node | None = field(default=None, repr=False)
    document: Document | None = field(default=None, repr=False)
    end: int = 0
    """The index after that of the item's last descendant."""
    stable_name: str | None = None
    """The name without its volatile part, if a `volatile` selector matches all or some of it."""

    @property
    def id(self) -> str:
        return self.line.id if self.line else self.node.id if self.node else ""

    @property
    def role(self) -> str:
        return self.line.role if self.line else f"<{self.tag}>"

    @property
    def name(self) -> str:
        return self.line.name if self.line else ""

    @property
    def tag(self) -> str:
        return self.node.tag if self.node else ""

    @property
    def attributes(self) -> Mapping[str, str]:
        return self.node.attributes if self.node else {}

    @property
    def address(self) -> Address:
        assert self.node is not None
        assert self.document is not None
        assert self.document.frame is not None
        return Address(self.document.frame, self.node.backend_id)

    def lineage(self) -> Iterator["Item"]:
        """Yield the item and then its ancestors, through frames."""
        item: Item | None = self
        while item is not None:
            yield item
            item = item.parent

    def holds(self, other: "Item") -> bool:
        """Whether `other` is this item or lies inside it."""
        return self.index <= other.index < self.end


class Outline:
    """The items of a page in document order, whatever the observation's token budget."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        for item in reversed(items):
            item.end = max(item.end, item.index + 1)
            if item.parent:
                item.parent.end = max(item.parent.end, item.end)

    @classmethod
    def of_document(
        cls, document: Document, lines: Mapping[Node, Element], below: Sequence[Element] = ()
    ) -> Self:
        """Outline a captured page, given the line of each node that has one."""
        items: list[Item] = []
        stack: list[tuple[Node, Item | None, Document]] = [(document.root, None, document)]
        while stack:
            node, parent, owner = stack.pop()
            if node.id or node in lines:
                items.append(parent := Item(len(items), parent, lines.get(node), node, owner))
            if node.document:
                stack.append((node.document.root, parent, node.document))
            else:
                stack.extend((child, parent, owner) for child in reversed(node.children))
        items += [Item(len(items) + n, items[0], line) for n, line in enumerate(below)]
        return cls(items)

    @classmethod
    def of_lines(cls, lines: Sequence[Element]) -> Self:
        """Outline a tree that has no DOM behind it, such as a dialog's or a recorded one."""
        items: list[Item] = []
        for line in lines:
            parent = items[-1] if items else None
            while parent and parent.line and parent.line.depth >= line.depth:
                parent = parent.parent
            items.append(Item(len(items), parent, line))
        return cls(items)

    def with_id(self, bid: str) -> Item | None:
        """The item that an action means by an element id."""
        bid = bare_id(bid)
        return next((item for item in self.items if item.id == bid), None) if bid else None

    def at(self, address: Address) -> Item | None:
        """The item of a live element, or None if the outline does not have it."""
        for item in self.items:
            same_node = item.node and item.node.backend_id == address.backend_id
            if same_node and item.address.frame.id == address.frame.id:
                return item
        return None

    async def mark_volatile(self, selectors: Sequence[str]) -> None:
        """Set `stable_name` on the items whose text these CSS selectors match, in any frame."""
        by_node = {item.node: item for item in self.items if item.node}
        for document in {item.document for item in self.items if item.document}:
            for backend_id in await _matching(document, selectors):
                if (node := document.nodes.get(backend_id)) in by_node:
                    self._mark(by_node[node])

    def _mark(self, item: Item) -> None:
        """Mark one element as volatile. An inline one may be only a part of a line's text."""
        assert item.node is not None
        block = next((each for each in item.lineage() if not _is_inline(each)), item)
        text = tidy("".join(_texts_in(item.node)))
        for each in [*self.items[block.index : block.end], *block.lineage()]:
            if each.line is None:
                continue
            name = each.name if each.stable_name is None else each.stable_name
            runs_on = block is not item and each.node is not None and each.node.is_text
            if item.holds(each) and not (runs_on and each.name not in text):
                each.stable_name = VOLATILE
            elif text and text in name and (each.holds(item) or _in_run(each, block)):
                each.stable_name = name.replace(text, VOLATILE, 1)


def _is_inline(item: Item) -> bool:
    return bool(item.node and item.node.style and item.node.style.display == "inline")


def _in_run(item: Item, block: Item) -> bool:
    """Whether an item is a text of a block's own, and not of a block inside it."""
    if not (item.node and item.node.is_text and item.parent):
        return False
    return next((each for each in item.parent.lineage() if not _is_inline(each)), None) is block


def _texts_in(node: Node) -> Iterator[str]:
    if node.is_text and node.shown:
        yield node.text
    for child in node.children:
        yield from _texts_in(child)


async def _matching(document: Document, selectors: Sequence[str]) -> list[int]:
    """The backend ids of a document's elements that match any of the selectors."""
    assert document.frame is not None
    target = document.frame.target
    root = await target.isolated(document.frame.id, "document", returnByValue=False)
    deep = {"serialization": "deep", "additionalParameters": {"maxNodeDepth": 0}}
    options: dict[str, Any] = {"by_value": False, "serializationOptions": deep}
    reply = await target.call(root["result"]["objectId"], script("matching"), selectors, **options)
    if "exceptionDetails" in reply:
        raise InputError(f"volatile: one of {list(selectors)} is not a valid CSS selector")
    found = reply["result"]["deepSerializedValue"]["value"]
    return [each["value"]["backendNodeId"] for each in found if "value" in each]
