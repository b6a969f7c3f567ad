"""Write one episode's script, from its trace, as the source of a pytest-playwright test."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent
from typing import Any

from pytest_webagent.core.checks.matching import in_page
from pytest_webagent.core.locators import matches, narrowed
from pytest_webagent.redaction.mask import placeholder
from pytest_webagent.results.export.page_helpers import ANY_NUMBER
from pytest_webagent.results.export.source import (
    Code,
    docstring,
    identifier,
    source_of,
    statement,
)

Json = Mapping[str, Any]
_LEAVING = ("goto", "go_back", "go_forward", "tab_close")
"""The actions that would cut off a request that the action before them began."""
_TYPING = ("fill", "clear", "keyboard_type", "keyboard_insert_text")
_PASSIVE = ("new_tab", "tab_focus", "tab_close", "noop")
_DRAG_STEPS = 5
_PLAYWRIGHT_DEFAULTS = {"viewport": {"width": 1280, "height": 720}, "device_scale_factor": 1}


class NotExportable(Exception):
    """An episode cannot become a test. The message says what stands in the way."""


class PlaywrightTest:
    """The test for one script: its source, and the variables and files that it needs."""

    def __init__(self, script: Json, out: Path) -> None:
        """`out` is the folder that the test will be in."""
        self._script, self._out = script, out
        self.helpers: set[str] = set()
        self.variables: set[str] = set()
        self.uploads: dict[str, Path] = {}
        """The files that the test uploads, by their path inside `out`."""
        self._fixtures: dict[str, None] = {}
        self.marker = ""
        """The source of the marker that sets up its browser context."""
        self._lines: list[str] = []
        self._open_page()
        self._act()
        self._lines.append("")
        self._check(_tab(script["tab"]), script["checks"])

    def source(self, name: str, goal: str) -> str:
        head = f"def {name}({', '.join(self._fixtures)}) -> None:\n"
        return head + indent("\n".join([docstring(goal), *self._lines]), "    ") + "\n"

    def _add(self, *statements: Code | str) -> None:
        self._lines += (statement(s) if isinstance(s, Code) else s for s in statements)

    def _within(self, first: int, manager: object) -> None:
        """Put the lines from `first` on into a `with` block."""
        self._lines[first:] = [f"with {manager}:", indent("\n".join(self._lines[first:]), "    ")]

    def _helper(self, name: str) -> Code:
        self.helpers.add(name)
        return Code(name)

    def _base_url(self) -> Code:
        self._fixtures["base_url: str"] = None
        return Code("base_url")

    def _variable(self, name: str) -> Code:
        self.variables.add(variable := f"SECRET_{identifier(name) or name.encode().hex()}".upper())
        return Code(f"os.environ[{source_of(variable)}]")

    def _pieces(self, text: str) -> list[str | Code]:
        """A text cut at its secrets' placeholders, with an environment variable for each."""
        names = {placeholder(name): name for name in self._script["secrets"]}
        parts = re.split(f"({'|'.join(map(re.escape, names)) or '(?!)'})", text)
        return [self._variable(names[part]) if part in names else part for part in parts if part]

    def _text(self, text: str, wrapper: str = "") -> Code:
        """The expression for a text that may hold secrets, each passed to any `wrapper`."""
        pieces = [
            Code(wrapper)(each) if wrapper and isinstance(each, Code) else each
            for each in self._pieces(text)
        ]
        return Code(" + ".join(map(source_of, pieces or [""])))

    def _address(self, url: str) -> Code:
        """The expression for an address: a path on the site, and no secret on any other."""
        site = self._script["site"]
        if not re.match(rf"{re.escape(site)}(/(?![/\\])|[?#]|$)", url, re.IGNORECASE):
            return Code(source_of(url))
        return self._text("/" + url[len(site) :].removeprefix("/"), "quote_plus")

    def _open_page(self) -> None:
        """Give the test a page whose browser context is like the episode's."""
        script = self._script
        options = {k: v for k, v in script["context"].items() if _PLAYWRIGHT_DEFAULTS.get(k) != v}
        private: dict[str, object] = {}
        if (state := script["storage_state"]) is True:
            private["storage_state"] = self._variable("storage_state_file")
        elif state:  # It signs its holder in, so it is not copied.
            path = Path(os.path.relpath(state, self._out)).as_posix()
            options["storage_state"] = Code(f"HERE / {source_of(path)}")
        if script["http_credentials"]:
            login = {name: self._variable(f"http_{name}") for name in ("username", "password")}
            private["http_credentials"] = {**login, "origin": self._base_url()}
        self.marker = statement(Code("pytest").mark.browser_context_args(**options))
        first = "new_context" if private else "page: Page"
        self._fixtures = {first: None, **self._fixtures}
        if private:
            self._add(statement(Code("new_context")(**private), "context = "))
            self._add("page = context.new_page()")
        if headers := script["headers"]:
            values = {
                name: self._variable(f"header_{name}") if value is None else value
                for name, value in headers.items()
            }
            sites = [self._base_url(), *script["header_hosts"]]
            self._add(self._helper("send_headers")(_tab(0), values, to=sites))
        if script["clock"]:
            self._add(_tab(0).clock.install(time=script["clock"]))

    def _act(self) -> None:
        """Write the actions, with the dialogs that each answers and the tab that it opens."""
        actions = self._script["actions"]
        if all(action["name"] == "noop" for action in actions[1:]):
            raise NotExportable("the agent did nothing to the page, so no action would be tested")
        for before, action, following in zip(
            [actions[0], *actions], actions, [*actions[1:], None], strict=False
        ):
            page, name = _tab(action["tab"]), action["name"]
            targets = [
                self._locate(page, each["locator"], i) for i, each in enumerate(action["targets"])
            ]
            if answers := action.get("dialogs"):
                answers = [self._text(a) if isinstance(a, str) else a for a in answers]
                self._add(self._helper("answer_dialogs")(page, *answers))
            first = len(self._lines)
            if name == "select_option" and before["name"] in _TYPING:
                self._add(targets[0].focus())  # Only then does the field before it tell its change.
            if name == "tab_focus":
                self._add(_tab((following or self._script)["tab"]).bring_to_front())
            elif name != "new_tab":
                self._perform(page, action, *targets)
            if "opens" in action and name in ("new_tab", "tab_close"):
                self._add(f"{_tab(action['opens'])} = {page.context.new_page()}")
            elif "opens" in action:
                self._within(first, f"{page.context.expect_page()} as opened")
                self._add(f"{_tab(action['opens'])} = opened.value")
            is_last_here = following is None or following["name"] in _LEAVING
            waits = is_last_here or action.get("fetches")
            if waits and name not in _PASSIVE and action is not actions[0]:
                self._within(first, self._helper("settled")(page))

    def _locate(self, page: Code, parts: list[Any], number: int) -> Code:
        """The expression for a locator. The row, card or frame that it is in gets a variable."""
        scope = page
        for part in parts:
            found = matches(page, scope, part)
            if "nth" in part:  # A position means the same only while all are there.
                self._add(Code("expect")(found).to_have_count(part["nth"][1]))
            scope = narrowed(found, part)
            if part is not parts[-1] and part["by"] != "text":
                known = part["by"] == "role" and part["value"] in ("row", "dialog", "form", "table")
                name = "frame" if part.get("frame") else part["value"] if known else "section"
                name = "card" if name == "section" and "having" in part else name
                self._add(statement(scope, f"{(name := 'other_' * number + name)} = "))
                scope = Code(name)
        return scope

    def _perform(self, page: Code, action: Json, *targets: Code) -> None:
        """Write the Playwright calls for one action."""
        given, name = action["arguments"], action["name"]
        element = targets[0] if targets else page.keyboard
        positions = [each.get("position") for each in action["targets"]]
        at = {"position": positions[0]} if any(positions) else {}
        held = {k: given[k] for k in ("button", "modifiers") if given.get(k) not in (None, "left")}
        match name:
            case "click" | "dblclick" | "mouse_click" | "mouse_dblclick":
                self._add(getattr(element, name.removeprefix("mouse_"))(**held, **at))
            case "check" | "uncheck" | "clear" | "focus":
                self._add(getattr(element, name)())
            case "hover" | "mouse_move":
                self._add(element.hover(**at))
            case "mouse_down" | "mouse_up":
                self._add(element.hover(**at), getattr(page.mouse, name[6:])(**held))
            case "fill" if given["enable_autocomplete_menu"]:
                self._add(element.clear(), element.press_sequentially(self._text(given["value"])))
            case "fill":
                self._add(element.fill(self._text(given["value"])))
            case "fill_editor":
                self._add(element.click(), page.keyboard.press("ControlOrMeta+a"))
                self._add(page.keyboard.press("Delete"))
                self._add(page.keyboard.insert_text(self._text(given.get("value", ""))))
            case "select_option":
                [(by, chosen)] = given.items()
                chosen = [self._text(each) if by == "label" else each for each in chosen]
                self._add(element.select_option(**{by: chosen[0] if len(chosen) == 1 else chosen}))
            case "press" | "keyboard_press":
                self._add(element.press(given.get("key_comb") or given["key"]))
            case "keyboard_down" | "keyboard_up":
                self._add(getattr(page.keyboard, name[9:])(given["key"]))
            case "keyboard_type":
                typing = element.press_sequentially if targets else element.type
                self._add(typing(self._text(given["text"])))
            case "keyboard_insert_text":
                self._add(*(each.focus() for each in targets))
                self._add(page.keyboard.insert_text(self._text(given["text"])))
            case "drag_and_drop" | "mouse_drag_and_drop":
                ends = zip(("source_position", "target_position"), positions, strict=True)
                places = {end: position for end, position in ends if position}
                self._add(element.drag_to(targets[1], **places, steps=_DRAG_STEPS))
            case "set_input_files":
                self._add(element.set_input_files(self._files(given["file"])))
            case "upload_file" | "mouse_upload_file":
                self._add(element.click(**at))
                self._within(-1, f"{page.expect_file_chooser()} as chooser")
                self._add(Code("chooser").value.set_files(self._files(given["file"])))
            case "scroll" | "scroll_at":
                self._add(
                    *(each.hover(**at) for each in targets), page.mouse.wheel(*given.values())
                )
            case "goto":
                self._add(page.goto(self._address(given["url"])))
            case "go_back" | "go_forward" | "tab_close":
                self._add(getattr(page, name.removeprefix("tab_"))())
            case "noop":
                wait = page.clock.run_for if self._script["clock"] else page.wait_for_timeout
                self._add(wait(round(given["wait_ms"])))
            case _:
                raise NotExportable(f"this version cannot write the action {name!r}")

    def _files(self, paths: list[str]) -> object:
        """The expression for files to upload, which are copied next to the test."""
        places = []
        for path in map(Path, paths):
            if not path.is_file():
                raise NotExportable(f"it uploads {path}, which is no longer there")
            self.uploads[place := f"files/{path.name}"] = path
            places.append(Code(f"HERE / {source_of(place)}"))
        return places[0] if len(places) == 1 else places

    def _check(self, page: Code, checks: Json) -> None:
        """Write the task's checks. Where Playwright's own is weaker, a stricter one follows it."""
        expect = Code("expect")
        if not any(checks.values()):
            raise NotExportable("it has no check, so the test could not fail")
        if urls := checks["url"]:
            wanted = self._helper("address")(self._base_url(), *map(self._address, urls))
            self._add(expect(page).to_have_url(wanted), self._helper("expect_no_error_page")(page))
        for text in checks["text"]:
            selector, value = text["selector"] and self._text(text["selector"]), text["value"]
            if text["plain"]:
                element = page.locator(selector or "body")
                self._add(expect(element).to_contain_text(self._text(value), ignore_case=True))
            within = {"within": selector} if selector else {}
            line = self._line(text["line"], value)
            self._add(self._helper("expect_line")(page, *line, **within))
        for expression in checks["script"]:
            self._add(self._helper("expect_true")(page, self._text(expression)))

    def _line(self, line: str, value: str) -> list[str | Code]:
        """The pieces of a line that holds a value. Numbers that the check ignores may change."""
        kept = [found.span() for found in re.finditer(r"\{\{[\w.-]+\}\}", line)]
        pieces: list[str | Code] = []
        free, done = "", 0  # `free` is the line so far, with a NUL for each number that may change.
        for number in ANY_NUMBER.finditer(line):
            before, after = line[done : number.start()], line[number.end() :]
            trials = (f"{free}{before}\0{after}".replace("\0", each) for each in ("0", "000", "7"))
            in_secret = any(start <= number.start() < end for start, end in kept)
            if not in_secret and all(in_page([value], trial)[0] for trial in trials):
                pieces += [*self._pieces(before), self._helper("ANY_NUMBER")]
                free, done = f"{free}{before}\0", number.end()
        return [*pieces, *self._pieces(line[done:])] or [""]


def _tab(number: int) -> Code:
    return Code(f"page{number + 1:d}" if number else "page")
