"""Put a value into a field or an editor, and find out whether it ended up there."""

import re
import unicodedata
from collections.abc import Awaitable, Callable
from decimal import Decimal

from pytest_webagent.browser.act.elements import Handle
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.browser.pages.tab import VIRTUAL_STEP_MS, Tab

Writer = Callable[[str], Awaitable[None]]
_QUOTED = 60  # What the session keeps between its marks, once it has masked any secret there.
_SELECT_ALL = "ControlOrMeta+a"
_INVISIBLE = dict.fromkeys(map(ord, "\r\u200b\u200e\u200f\u2066\u2069\ufeff")) | {0xA0: " "}
# What masks put in. A minus sign, a decimal point and a decimal comma are part of the value.
_LAYOUT = re.compile(r"[\s()/_:%]|(?<=[\w\s)])-|(?<=\d)[,'](?=\d{3}(?!\d))")
_DOTTED = re.compile(r"\d+(?:\.\d+){2,}")
_NUMBER = re.compile(r"-?(?:\d{1,3}|[1-9]\d*)(?:\.\d*)?")


class Filling:
    """One `fill` of one element."""

    def __init__(
        self, tab: Tab, element: Handle, value: str, is_secret: Callable[[str], bool]
    ) -> None:
        self._tab, self._element, self._value, self._is_secret = tab, element, value, is_secret
        self._keyboard = tab.page.keyboard
        self._kind = ""

    async def put(self, enter: Writer, press_last: Writer | None) -> None:
        """Replace the old text. With `press_last`, the last character is a key press."""
        # A suggestion list often listens for keys, and inserted text presses none.
        text, last = (self._value[:-1], self._value[-1:]) if press_last else (self._value, "")
        await self._select()
        if self._kind == "set":
            return
        if not text:
            await self._keyboard.press("Delete")
        # A code editor indents and closes brackets in what is typed, but not in what is pasted.
        elif self._kind != "drawn" or not await self._element.call("paste", value=text):
            await enter(text)
            if self._kind == "editor" and "\n" in text:  # It may lose count of the caret's place.
                await self._tab.settle(0)
                await self._keyboard.press("ControlOrMeta+End")
        if press_last and last:
            await press_last(last)

    async def confirm(self) -> str | None:
        """Say what the field holds, if that is not the value. An editor first gets it pasted."""
        field = await self._wrong_field()
        if field and self._kind == "editor" and self._value:
            await self._select()
            await self._element.call("paste", value=self._value)
            await self._collapse(VIRTUAL_STEP_MS)
            field = await self._wrong_field()
        if not field:
            return None
        text, limit = field["text"].strip("\n"), field["limit"]
        # What is left of a secret may be too little for the mask to know it.
        if field["private"] or self._is_secret(self._value) or self._is_secret(text):
            holds = "holds something else"
        else:
            part = f"{len(text)} characters that begin " if len(text) > _QUOTED else ""
            holds = f'holds {part}"\x02{text[:10_000]}\x03"'
        cause = f". It takes at most {limit} characters" if 0 <= limit < len(self._value) else ""
        problem = holds if text.strip() else "is empty"
        return f"element {self._element.bid} did not take that value: it {problem}{cause}"

    async def _select(self) -> None:
        """Focus the element and select its text."""
        self._kind = await self._element.call("fill", value=self._value)
        if self._kind in ("editor", "drawn"):
            await self._select_all()

    async def _select_all(self) -> None:
        # An editor keeps a selection of its own, and learns of the browser's a moment later.
        await self._tab.settle(0)
        await self._keyboard.press(_SELECT_ALL)
        await self._tab.settle(0)

    async def _collapse(self, advance_ms: float) -> None:
        """Leave the caret at the end of the text, so that the next key replaces nothing."""
        await self._tab.settle(advance_ms)
        await self._keyboard.press("ArrowRight")
        await self._tab.settle(0)

    async def _wrong_field(self) -> Json | None:
        """Return element.js's facts about the field, unless the value arrived."""
        field: Json | None = await self._element.result()
        if not field or field["gone"]:
            return None
        value = self._value if field["lines"] else re.sub(r"\r?\n", " ", self._value)
        drawn, empty = self._kind == "drawn", not _lines(field["text"])
        # An empty field on a page that has answered took the value away, as one for tags does.
        if not drawn and ((empty and field["reacted"]) or stands_for(field["text"], value)):
            return None
        if self._kind in ("editor", "drawn") and field["focused"]:
            await self._select_all()
            copied = await self._element.call("copy")
            await self._collapse(0)
            if copied is not None:
                return None if _lines(copied) == _lines(value) else field | {"text": copied}
        # All that can be read of this editor is what it draws, with its line numbers.
        among = drawn and "".join(value.split()) in "".join(field["text"].split())
        return None if among else field


def stands_for(held: str, wanted: str) -> bool:
    """Whether a field's text is the wanted one, as it is or as a mask or formatter writes it."""
    if len(lines := _lines(wanted)) > 1 or _lines(held) == lines:
        return _lines(held) == lines
    held, wanted = held.translate(_INVISIBLE).strip(), wanted.translate(_INVISIBLE).strip()
    if not held or (len(held) < len(wanted) and any(map(str.isalpha, wanted))):
        return False  # Only a number can do without its punctuation.
    if not wanted.startswith("+"):
        held = re.sub(r"^\+\d{1,3}(?=[ (])", "", held)  # A phone mask's own country code.
    held, wanted = _bare(held), _bare(wanted)
    if _NUMBER.fullmatch(held) and _NUMBER.fullmatch(wanted):
        return Decimal(held) == Decimal(wanted)
    return held == wanted


def _lines(text: str) -> list[str]:
    """Return the lines with their indentation. Other gaps are as wide as the styles draw them."""
    lines = text.translate(_INVISIBLE).split("\n")
    return [re.sub(r"(?<=\S)\s+", " ", line.rstrip()) for line in lines if line.strip()]


def _bare(text: str) -> str:
    """Drop letter case, currency signs and the punctuation of masks."""
    text = "".join(each for each in text if unicodedata.category(each) != "Sc")
    text = _LAYOUT.sub("", text.strip()).casefold()
    return text.replace(".", "") if _DOTTED.fullmatch(text) else text
