"""What the exported tests need beyond Playwright's own calls. It imports nothing but Playwright."""

import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from playwright.sync_api import Dialog, Error, Frame, Page, Request, Route

TIMEOUT_SECONDS = 5.0
QUIET_SECONDS = 0.3
ANY_NUMBER = re.compile(r"(?:\w+-)*\w*\d\w*(?:-\w+)*")
"""Stands for a number or a code, such as an order's id, in a line that `expect_line` waits for."""
_SLASHES = "(?:/|%2F)*"
_LINE_END = re.compile(r"[\n\t]|(?<=[^\W\d][.!])\s")
_FRAME_MARK = re.compile("\0([0-9]+)\0")


@contextmanager
def settled(page: Page) -> Iterator[None]:
    """After a block, wait for the requests that it set off, so that no passing state is checked."""
    context, pending, last = page.context, set[Request](), 0.0

    def begin(request: Request) -> None:
        if request.resource_type not in ("eventsource", "media"):
            pending.add(request)

    def end(request: Request) -> None:
        nonlocal last
        pending.discard(request)
        last = time.monotonic()

    listeners: dict[Any, Any] = {"request": begin, "requestfinished": end, "requestfailed": end}
    for event, listener in listeners.items():
        context.on(event, listener)
    yield
    last = began = time.monotonic()
    while (now := time.monotonic()) < began + TIMEOUT_SECONDS and context.pages:
        if not pending and now > last + QUIET_SECONDS:
            break
        with suppress(Error):  # The tab has closed.
            context.pages[0].wait_for_timeout(50)
    for event, listener in listeners.items():
        context.remove_listener(event, listener)


def address(base_url: str, *urls: str) -> re.Pattern[str]:
    """A pattern for any of these addresses, in which `*` is any text.

    It ignores a trailing slash, and a fragment or query parameters that an address does not name.
    """

    def spelled(text: str, anything: str, reserved: str = "") -> str:
        def character(one: str) -> str:
            code = "".join(f"%{byte:02X}" for byte in one.encode())
            if one in reserved:
                return f"(?:{code}|\\+)" if one == " " and "+" in reserved else code
            plain = re.match(r"[\w.-]", one, re.ASCII)
            return re.escape(one) if plain else f"(?:{code}|{re.escape(one)})"

        return anything.join("".join(map(character, part)) for part in text.split("*"))

    def pattern(url: str) -> str:
        parts = urlsplit(urljoin(base_url, url))
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        source = "https?://" + "[^/?#]*".join(map(re.escape, host.split("*")))
        source += spelled(unquote(parts.path).rstrip("/"), "[^?#]*", "%?#") + _SLASHES
        for pair in parse_qsl(parts.query, keep_blank_values=True):
            name, value = (spelled(each, "[^&#]*", "%&#+ ") for each in pair)
            source += f"(?=\\?(?:[^#]*&)?{name}={value}(?:[&#]|$))"
        fragment = spelled(unquote(parts.fragment).rstrip("/"), ".*", "%")
        return (
            source + r"(?:\?[^#]*)?" + (f"#{fragment}{_SLASHES}" if parts.fragment else "(?:#.*)?")
        )

    return re.compile(f"^(?:{'|'.join(map(pattern, urls))})$")


def expect_no_error_page(page: Page) -> None:
    """Fail if the page came with an error status, but for a sign-in page that has routed on."""
    __tracebackhide__ = True
    question = "performance.getEntriesByType('navigation')[0]?.toJSON()"
    if not (entry := page.evaluate(question)):  # A fake clock hides it from the page's own world.
        session = page.context.new_cdp_session(page)
        frame = session.send("Page.getFrameTree")["frameTree"]["frame"]
        world = session.send("Page.createIsolatedWorld", {"frameId": frame["id"]})
        asked = {"expression": question, "contextId": world["executionContextId"]}
        entry = session.send("Runtime.evaluate", asked | {"returnByValue": True})["result"]["value"]
    status = entry.get("responseStatus", 0)
    routed = urlsplit(entry["name"])._replace(query="") != urlsplit(page.url)._replace(query="")
    if status >= 400 and not (routed and status in (401, 403)):
        raise AssertionError(f"{page.url} is an error page, with status {status}")


def expect_line(page: Page, *pieces: str | re.Pattern[str], within: str | None = None) -> None:
    """Wait until a person can read these pieces as a whole line, sentence or table cell.

    `to_contain_text("paid")` also passes on "not paid", and on text that is transparent, clipped
    or only typed into an editor. `within` is a selector. Letter case is ignored.
    """
    __tracebackhide__ = True
    source = "".join(re.escape(each) if isinstance(each, str) else each.pattern for each in pieces)
    wanted = re.compile(f"^{source}$", re.IGNORECASE | re.MULTILINE)
    said = "".join(each if isinstance(each, str) else "<number>" for each in pieces)
    _wait_for(
        page,
        lambda: ["\n".join(lines_in(text)) for text in _visible_texts(page.main_frame, within)],
        lambda texts: any(map(wanted.search, texts)),
        f"expected the line {said!r} in {within or 'the page'}",
    )


def expect_true(page: Page, expression: str) -> None:
    """Wait until a JavaScript expression is true. An empty list or object is false."""
    __tracebackhide__ = True
    _wait_for(
        page,
        lambda: page.evaluate(expression),
        lambda value: bool(value) and not (isinstance(value, float) and math.isnan(value)),
        f"expected {expression} to be true",
    )


def answer_dialogs(page: Page, *answers: bool | str) -> None:
    """Answer the next dialogs: True accepts one, False dismisses it, and a text fills a prompt."""

    def answer(dialog: Dialog) -> None:
        first, *rest = answers
        if rest:
            answer_dialogs(page, *rest)
        if first is False:
            dialog.dismiss()
        else:
            dialog.accept(first if isinstance(first, str) else None)

    page.context.once("dialog", answer)


def send_headers(page: Page, headers: Mapping[str, str], *, to: Sequence[str]) -> None:
    """Add headers to the requests for these sites, where `extra_http_headers` goes to any host."""
    hosts = [urlsplit(each).netloc.lower() if "://" in each else each.lower() for each in to]
    on_any_port = [host for host, each in zip(hosts, to, strict=True) if "://" not in each]

    def is_meant(url: str) -> bool:
        parts = urlsplit(url)
        pairs = [(parts.netloc, hosts), (parts.hostname or "", on_any_port)]
        return any(fnmatchcase(name, host) for name, patterns in pairs for host in patterns)

    def add(route: Route) -> None:
        route.fallback(headers={**route.request.headers, **headers})

    page.context.route(is_meant, add)


def lines_in(text: str) -> list[str]:
    """Split a page's text into its lines, sentences and table cells, with plain spaces."""
    return [line for part in _LINE_END.split(text) if (line := " ".join(part.split()))]


def _wait_for(page: Page, read: Callable[[], Any], holds: Callable[[Any], bool], what: str) -> None:
    __tracebackhide__ = True
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        try:
            if holds(found := read()):
                return
        except Error as error:  # The page may be loading.
            found = error.message
        if time.monotonic() > deadline:
            raise AssertionError(f"{what}, found {found!r:.1000}")
        page.wait_for_timeout(100)


def _visible_texts(frame: Frame, selector: str | None, exposed: Any = None) -> list[str]:
    """What a person can see in each element of a selector, or else on the page, frames included."""
    source = Path(__file__).with_name("visible_text.js").read_text(encoding="utf-8")
    children = [child for child in frame.child_frames if child.url and not child.is_detached()]
    owners = [child.frame_element() for child in children]
    given = {"selector": selector, "frames": owners, "exposed": exposed}
    found = frame.locator(selector or "xpath=/*").evaluate_all(source, given)
    texts = [text for text in found["texts"] if text is not None]
    inner = [
        _visible_texts(child, selector, part) if part else []
        for child, part in zip(children, found["exposed"], strict=True)
    ]
    if selector is None:
        return [_FRAME_MARK.sub(lambda mark: "".join(inner[int(mark[1])]), "".join(texts))]
    return [_FRAME_MARK.sub("", text) for text in texts] + [t for each in inner for t in each]
