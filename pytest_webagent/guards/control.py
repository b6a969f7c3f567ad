"""What a page says of a control. All of it is the page's own text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pytest_webagent.browser.pages.target import Address, Json, value_of
from pytest_webagent.browser.scripts import script

Use = Literal["press", "drop", "enter", "type", "choose"]


@dataclass(frozen=True)
class Field:
    names: Sequence[str]
    """Its labels first, then its name and id."""
    type: str = "text"
    """An input's type, or "lines" for a text area or an editor."""
    purpose: str = ""
    """Its `autocomplete`."""
    searches: bool = False


@dataclass(frozen=True)
class Form:
    posts: bool
    address: str
    method: str
    """One that a hidden field puts in place of POST."""
    fields: Sequence[Field]


@dataclass(frozen=True)
class Control:
    kind: Literal["button", "link", "option", "zone", "field", "other", "inert"] = "inert"
    labels: Sequence[str] = ()
    hints: Sequence[str] = ()
    """For one with no label: its symbols, classes and picture files."""
    address: str = ""
    method: str = ""
    context: str = ""
    """The text of its dialog, or else the nearest text."""
    in_dialog: bool = False
    among_fields: bool = False
    form: Form | None = None
    """The one that it submits."""
    field: Field | None = None
    breaks_line: bool = False
    neighbours: Sequence["Control"] = ()
    """The buttons beside a field that has no button of its own."""

    @classmethod
    async def at(cls, address: Address, use: Use, options: list[str] | None = None) -> Self | None:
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
        names = self.labels or (self.field.names if self.field else ()) or self.hints
        name = names[0] if names else "a control with no label"
        return f"{name}: {self.context}" if self.in_dialog and self.context else name
