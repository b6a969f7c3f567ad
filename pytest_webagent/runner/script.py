"""Note an episode as Playwright calls while it runs, so that it can be exported as a test.

The result is `script` in trace.json, whose fields docs/runs.md describes.
"""

import asyncio
import os
import re
from collections.abc import Awaitable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from playwright.async_api import Error, Page

from pytest_webagent.browser.act.elements import Handle, Point, element_at
from pytest_webagent.browser.act.execute import as_list
from pytest_webagent.browser.locators import describe, find_locator
from pytest_webagent.browser.network.headers import extra_headers
from pytest_webagent.browser.pages.devtools import Address, Json
from pytest_webagent.browser.pages.dialog import OpenDialog
from pytest_webagent.browser.playwright_internals import creation_options
from pytest_webagent.browser.session import BrowserSession
from pytest_webagent.core.actions import CUSTOM, ENDING_ACTIONS, Action
from pytest_webagent.core.checks.matching import in_page
from pytest_webagent.core.checks.page import texts_of, whole_text
from pytest_webagent.core.checks.tokens import tokenize
from pytest_webagent.core.environment import Environment
from pytest_webagent.core.errors import ActionError, setting
from pytest_webagent.core.hooks import Guard
from pytest_webagent.core.locators import locator_of
from pytest_webagent.core.observation import Observation
from pytest_webagent.core.task import Task, has_own_grader
from pytest_webagent.redaction import secrets_of
from pytest_webagent.redaction.credentials import credentials_of, origin_of
from pytest_webagent.redaction.mask import Mask
from pytest_webagent.results.export.page_helpers import lines_in
from pytest_webagent.runner.known_locators import KnownLocators
from pytest_webagent.runner.plan import Plan

_READING_SECONDS = 8  # Less than the shortest hang limit, so that a slow page costs no episode.
_TYPING = ("keyboard_press", "keyboard_type", "keyboard_insert_text")
_CLICKS = ("mouse_click", "mouse_dblclick", "mouse_upload_file")
_CONTEXT_OPTIONS = (
    *("viewport", "screen", "locale", "timezone_id", "user_agent", "device_scale_factor"),
    *("is_mobile", "has_touch", "color_scheme", "reduced_motion", "forced_colors", "contrast"),
    *("geolocation", "permissions", "java_script_enabled", "bypass_csp", "ignore_https_errors"),
)


class ScriptRecorder(Guard):
    """Notes each action with a locator for its target, and the texts that the checks found.

    It refuses nothing. Once something rules an export out, it leaves the page alone.
    """

    _session: BrowserSession

    def __init__(self, plan: Plan, mask: Mask) -> None:
        self._task, self._mask = plan.task, mask
        self._obstacles = list(_obstacles_in(plan))
        self._known = KnownLocators(plan.call_log, mask)
        self._script: Json = {}
        self._actions: list[Json] = []
        self._tabs: list[Page] = []
        self._pending: Json = {}
        """The action under way. It is kept only if it succeeds."""
        self._dialog: OpenDialog | None = None
        self._progress = (0, 0)
        """The active tab's counts of requests and of documents, before the pending action."""

    async def start(self, environment: Environment) -> None:
        if not isinstance(environment, BrowserSession):
            self._obstacles = self._obstacles or ["it did not run in a browser"]
        elif not self._obstacles:
            self._session, self._tabs = environment, [environment.page]
            await self._read("the browser context", self._note_start(environment.page))

    async def before_action(self, page: Any, observation: Observation, action: Action) -> None:
        if action.name in CUSTOM:
            self._obstacles.append(f"it uses the custom action {action.name}")
        if self._obstacles or action.name in ENDING_ACTIONS:
            return
        self._dialog = self._session.dialog
        self._pending = {"name": action.name, "arguments": dict(action.arguments), "targets": []}
        if self._dialog is None:
            self._pending["tab"] = self._active_tab()
            if found := self._known.recall(observation, action):
                del self._pending["arguments"]["bid"]
                self._pending |= found
            else:
                await self._read(f"the target of {action}", self._note_targets(action))
                found = {"targets": self._pending["targets"]}
                if self._pending["name"] != action.name or action.name == "select_option":
                    arguments = self._hidden(self._pending["arguments"])
                    found |= {"name": self._pending["name"], "arguments": arguments}
            self._known.keep(found)
            self._progress = self._session.tab.activity.progress

    async def after_action(self, page: Any, action: Action, error: str | None) -> None:
        if self._obstacles or error or action.name in ENDING_ACTIONS:
            return
        if (dialog := self._dialog) is None:
            if obstacle := self._pending.pop("obstacle", None):
                self._obstacles.append(obstacle)
            arguments = self._hidden(self._pending["arguments"])
            self._actions.append({**self._pending, "arguments": arguments})
        elif dialog is not self._session.dialog:
            typed = (node.value or "" for node in dialog.nodes if node.id == "answer")
            answer = dialog.accepts(action) and next(typed, True)
            self._actions[-1].setdefault("dialogs", []).append(self._hidden(answer))
        requests, documents = self._session.tab.activity.progress
        if requests != self._progress[0] and documents == self._progress[1]:
            self._actions[-1]["fetches"] = True

    async def finish(self) -> Json:
        """Return the script. This is called on the page that the checks are about to read."""
        if not self._obstacles:
            self._script["tab"] = self._active_tab()
            await self._read("the page", self._note_checks(self._session.page))
        if self._obstacles:
            return {"obstacles": [*map(self._mask.hide, dict.fromkeys(self._obstacles))]}
        return {"obstacles": [], **self._script, "actions": self._actions}

    async def _read(self, subject: str, reading: Awaitable[None]) -> None:
        """Run code that reads the page. If that fails, only the export is lost."""

        async def bounded() -> bool:
            try:
                await asyncio.wait_for(reading, _READING_SECONDS)
            except Exception:  # No page may end an episode through its export.
                return False
            return True

        if not await self._session.run_with_hang_limit(bounded()):
            self._obstacles.append(f"{subject} could not be read")

    def _active_tab(self) -> int:
        """The active tab's number. A tab that is new is put down to the last action."""
        if (page := self._session.page) not in self._tabs:
            self._tabs.append(page)
            if self._actions[-1]["name"] == "tab_focus":
                self._obstacles.append("one action opened several tabs")
            self._actions[-1]["opens"] = len(self._tabs) - 1
        return self._tabs.index(page)

    async def _note_start(self, page: Page) -> None:
        """Note the site, the options of the browser context, and the visit to the start page."""
        task, context = self._task, page.context
        made_with = {key.lower(): value for key, value in creation_options(context).items()}
        options = {name: made_with.get(name.replace("_", "")) for name in _CONTEXT_OPTIONS}
        state = task.context_options.get("storage_state")
        if isinstance(state, str | os.PathLike):
            state = str(Path(state).absolute())
        else:  # A fixture may have given the context one.
            state = bool(state) or any((await context.storage_state()).values())
        if page.url != "about:blank":
            self._obstacles.append("the test's own set-up code had used the page before it")
        if made_with.get("clientcertificates"):
            self._obstacles.append("its browser context has client certificates")
        start = urlsplit(task.url)
        self._script = {
            "site": origin_of(task.url),
            "secrets": sorted(secrets_of(task)),
            "context": {name: value for name, value in options.items() if value is not None},
            "storage_state": state,
            "http_credentials": bool(made_with.get("httpcredentials") or start.username),
            "headers": {
                name: None if self._is_secret(name, value) else value
                for name, value in extra_headers(context, task).items()
            },
            "header_hosts": self._hidden([*map(_without_login, task.header_hosts)]),
            "clock": task.start_time and task.start_time.isoformat(),
        }
        address = {"url": self._mask.hide(_without_login(task.url))}
        self._actions = [{"name": "goto", "arguments": address, "targets": [], "tab": 0}]

    def _is_secret(self, header: str, value: str) -> bool:
        found = credentials_of("", {"extra_http_headers": {header: value}})
        return bool(found) or self._mask.shows_secret(value)

    async def _note_targets(self, action: Action) -> None:
        """Replace the ids and points of the pending action with locators."""
        session, arguments = self._session, self._pending["arguments"]
        try:
            for prefix in ("", "from_", "to_"):
                if bid := arguments.pop(f"{prefix}bid", None):
                    await self._note_target(action, Handle(session.tab, bid).address, None)
                elif f"{prefix}x" in arguments:
                    point = session.executor.css(*(arguments.pop(prefix + axis) for axis in "xy"))
                    await self._note_target(action, await element_at(session.tab, point), point)
            if action.name in _TYPING and (focused := await element_at(session.tab, None)):
                await self._note_target(action, focused, None)
            if "file" in arguments:
                arguments["file"] = session.executor.task_files(arguments["file"])
            if action.name == "goto":
                url = urljoin(session.page.url, arguments["url"].strip())
                arguments["url"] = _without_login(url)
        except (ActionError, Error, ValueError):  # Then the action is nearly sure to fail too.
            self._pending["obstacle"] = f"the target of {action} could not be read"

    async def _note_target(
        self, action: Action, address: Address | None, point: Point | None
    ) -> None:
        """Add an element's locator to the pending action, and how the action must use it."""
        if address is None:
            raise ActionError("nothing is there")
        page, pending, name = self._session.page, self._pending, action.name
        by_point = point is not None and name in _CLICKS
        options = as_list(action.arguments.get("options", []))
        facts = await describe(address, action=name, options=options, by_point=by_point)
        if facts["isPage"] and name in _TYPING:
            return
        if not (parts := await find_locator(page, address, facts, self._mask)):
            pending["obstacle"] = f"no locator can reach the target of {action}"
            return
        target: Json = {"locator": parts}
        if point and not (facts["isControl"] and name in _CLICKS):
            box = await locator_of(page, parts).bounding_box() or {"x": 0, "y": 0}
            offsets = zip("xy", point, facts["border"], strict=True)
            target["position"] = {axis: round(at - box[axis] - edge) for axis, at, edge in offsets}
        pending["targets"].append(target)
        if facts["chosen"]:
            pending |= {"name": "select_option", "arguments": facts["chosen"]}
        elif name == "upload_file" and facts["takesFiles"]:
            pending["name"] = "set_input_files"
        elif name in ("fill", "clear") and not facts["takesText"]:
            pending["name"] = "fill_editor"

    async def _note_checks(self, page: Page) -> None:
        """Note the task's checks, and for each text the line of the page that holds it."""
        wanted = self._task.check
        assert isinstance(wanted, Mapping)
        start, texts = _without_login(self._task.url), wanted.get("text", ())
        by_selector = texts if isinstance(texts, Mapping) else {None: texts}
        checks: Json = {
            "url": self._hidden([urljoin(start, url) for url in _texts(wanted.get("url", ()))]),
            "text": [],
            "script": self._hidden(_texts(wanted.get("script", ()))),
        }
        for selector, values in by_selector.items():
            for value in map(self._mask.hide, _texts(values)):
                checks["text"].append(await self._text_check(page, selector, value))
        self._script["checks"] = checks

    async def _text_check(self, page: Page, selector: str | None, value: str) -> Json:
        frame, elements = page.main_frame, page.locator(selector or "body")
        found = await texts_of(frame, selector) if selector else [await whole_text(frame)]
        lines = (_line_with(value, self._mask.hide_split(text)) for text in found)
        line = next(filter(None, lines), "")
        if value.strip() and not line:
            self._obstacles.append(f"no line of the page holds the text {value!r}")
        # `count` would first have to load Playwright's scripts into another world of the page.
        both = (elements, elements.filter(has_text=value))
        plain = bool(line) and [await each.evaluate_all("all => all.length") for each in both] == [
            1,
            1,
        ]
        return {"selector": self._hidden(selector), "value": value, "line": line, "plain": plain}

    def _hidden(self, value: Any) -> Any:
        """A text, or a list or mapping of them, with its secrets masked."""
        if isinstance(value, dict):
            return {name: self._hidden(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(self._hidden, value)]
        return self._mask.hide(value) if isinstance(value, str) else value


def _obstacles_in(plan: Plan) -> Iterator[str]:
    """Yield what a plain Playwright test could not do, of all that is known before the episode."""
    task = plan.task
    if has_own_grader(task):
        yield "it is graded by its benchmark's own code"
        return
    if task.check is None:
        yield "its task has no check, so only the test's own asserts graded it"
    elif not isinstance(task.check, Mapping):
        yield f"its check is the function {getattr(task.check, '__name__', 'that the task gives')}"
    else:
        for name in sorted(set(task.check) - {"url", "text", "script"}):
            needs = "a model" if name == "judge" else "an agent's answer"
            yield f"the check {name} needs {needs}"
    if task.passes_at_start:
        yield "its checks hold from the start (passes_at_start), so the test could not fail"
    for stage in ("setup", "teardown"):
        if getattr(task, stage):
            yield f"its task has {stage} code"
    if type(task).open is not Task.open:
        yield "its task opens the page with set-up code of its own"
    if plan.driving:
        yield "its agent drove the browser itself"
    if plan.dismiss_cookie_banners:
        yield f"{setting('cookie_banners', 'dismiss')} may have clicked for the agent"


def _line_with(value: str, text: str) -> str | None:
    """The fewest lines in a row that satisfy a `text` check by themselves, if the text does."""
    lines = lines_in(text)
    if in_page([value], text)[0]:
        for count in range(1, len(tokenize(value)) + 2):
            for first in range(len(lines) - count + 1):
                if in_page([value], line := "\n".join(lines[first : first + count]))[0]:
                    return line
    return None


def _texts(wanted: Any) -> list[str]:
    return [*map(str, wanted)] if isinstance(wanted, list | tuple) else [str(wanted)]


def _without_login(url: str) -> str:
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)
