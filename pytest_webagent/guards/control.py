"""Describe a control of a page, for the approval rules. All text in it is the page's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pytest_webagent.browser.pages.devtools import Address, Json, value_of
from pytest_webagent.browser.scripts import script

Use = Literal["press", "drop", "enter", "type", "choose"]


@dataclass(frozen=True)
class Field:
    """What a page says about one input field."""

    names: Sequence[str]
    """The field's labels, followed by its name and id."""
    type: str = "text"
    """An input's type, or "lines" for a text area or an editor."""
    purpose: str = ""
    """The field's `autocomplete` attribute."""
    searches: bool = False


@dataclass(frozen=True)
class Form:
    """The form that a control submits."""

    posts: bool
    address: str
    method: str
    """The HTTP method that a hidden field puts in place of POST, if there is one."""
    fields: Sequence[Field]


@dataclass(frozen=True)
class Control:
    """A button, link, field or other element that an action uses, as control.js describes it."""

    kind: Literal["button", "link", "option", "zone", "field", "other", "inert"] = "inert"
    labels: Sequence[str] = ()
    hints: Sequence[str] = ()
    """The symbols, classes and picture files of a control that has no label."""
    address: str = ""
    method: str = ""
    context: str = ""
    """The text of the control's dialog, or else the text nearest to the control."""
    in_dialog: bool = False
    among_fields: bool = False
    form: Form | None = None
    """The form that the control submits."""
    field: Field | None = None
    breaks_line: bool = False
    neighbours: Sequence["Control"] = ()
    """The buttons beside a field that has no button of its own."""

    @classmethod
    async def at(cls, address: Address, use: Use, options: list[str] | None = None) -> Self | None:
        """Describe the element at an address, or return None if it cannot be used that way."""
        source, target = script("control", __package__), address.frame.target
        facts = value_of(await target.call(await address.resolve(), source, use, options))
        return cls._of(facts) if facts else None

    @classmethod
    def _of(cls, facts: Json) -> Self:
        read: dict[str, Any] = {"neighbours": [cls._of(n) for n in facts.get("neighbours", ())]}
        if field := facts.get("field"):
            read["field"] = Field(**field)
        if form := facts.get("form"):
            read["form"] = Form(**form | {"fields": [Field(**each) for each in form["fields"]]})
        return cls(**facts | read)

    @property
    def label(self) -> str:
        """What to call the control in a question to a person."""
        names = self.labels or (self.field.names if self.field else ()) or self.hints
        name = names[0] if names else "a control with no label"
        return f"{name}: {self.context}" if self.in_dialog and self.context else name
