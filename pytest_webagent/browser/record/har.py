"""Record a site's traffic, or answer the browser from the recording.

Both work on the browser's own DevTools session. Playwright's routes do not see the request that
follows a redirect, and its recorder loses the bodies that a navigation overtakes.
"""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from http.client import responses
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, Page, WebSocketRoute

from pytest_webagent.browser.network.filter import FilteredInstrument
from pytest_webagent.browser.network.headers import extra_headers
from pytest_webagent.browser.network.hosts import host_of
from pytest_webagent.browser.network.interception import (
    Interception,
    body_of,
    headers_of,
    is_response,
)
from pytest_webagent.browser.pages.devtools import Json
from pytest_webagent.browser.record import har_file
from pytest_webagent.browser.record.credentials import Credentials
from pytest_webagent.browser.record.har_file import Exchange, Playback, bytes_of, text_of
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.episode import Episode
from pytest_webagent.core.errors import EpisodeStop, setting
from pytest_webagent.core.task import Task
from pytest_webagent.redaction import secrets_of

_NEEDED = frozenset({"Document", "XHR", "Fetch", "Script", "Stylesheet"})
_ENDLESS = ("text/event-stream", "multipart/x-mixed-replace", "video/", "audio/")
_AGAIN = "Record it with --webagent-har --webagent-record=rewrite."
# A replayed page stays offline after its episode. Only the context outlives that episode, so it
# holds the player under this attribute for the next episode to release.
_PLAYER = "_webagent_har_player"


class _Interceptor(FilteredInstrument):
    """The base of the HAR recorder and player: it pauses the episode's HTTP requests."""

    _stages: tuple[str, ...] = ("Request",)

    def __init__(self, task: Task) -> None:
        self._site = host_of(task.url).lower()
        self._credentials = Credentials(secrets_of(task))
        self._task, self._interception = task, Interception(self._on_paused)
        self._send = self._interception.send

    def context_options(self) -> Mapping[str, Any]:
        return {"service_workers": "block"}

    async def start(self, page: Page) -> None:
        self._context = page.context
        if earlier := vars(self._context).get(_PLAYER):
            await earlier._release(self._context)
        self._credentials.learn_headers(  # They may be added after this has seen a request.
            {"name": name.lower(), "value": value}
            for name, value in extra_headers(self._context, self._task).items()
        )
        await self._interception.start(page, setting("har"))
        await self._interception.pause([{"requestStage": stage} for stage in self._stages])

    async def stop(self, page: Page) -> None:
        await self._interception.stop()

    async def _handle(self, event: Json) -> None:
        raise NotImplementedError

    async def _on_paused(self, event: Json) -> None:
        web, rules = event["request"]["url"].startswith("http"), self.request_filter
        if not (web and await self._interception.is_ours(event["frameId"])):
            await self._send("continueRequest", event)
        elif rules and rules.active and not is_response(event) and not await rules.admits(event):
            await rules.refuse(event, self._interception)
        else:
            await self._handle(event)

    def _request_in(self, event: Json) -> Exchange:
        """Return a paused request as an exchange, and learn the credentials in it."""
        request, headers = event["request"], headers_of(event)
        sent = text_of(body_of(event)), headers.get("content-type", "")
        exchange = Exchange(request["method"], request["url"], event["resourceType"], *sent)
        self._credentials.learn_headers({"name": k, "value": v} for k, v in headers.items())
        self._credentials.learn_request(f"{exchange.url}&{exchange.sent}")
        return exchange


class HarRecorder(_Interceptor):
    """Records an episode's traffic, and writes it to HAR files without its credentials."""

    _stages = ("Request", "Response")

    def __init__(self, task: Task, paths: Sequence[Path]) -> None:
        super().__init__(task)
        self._paths = paths
        self._exchanges: dict[str, Exchange] = {}

    async def _handle(self, event: Json) -> None:
        try:
            if is_response(event):
                if exchange := self._exchanges.get(event["requestId"]):
                    await self._take_response(exchange, event)
            else:
                exchange = self._exchanges[event["requestId"]] = self._request_in(event)
                idle = self.request_filter is not None and self.request_filter.awaiting_agent
                exchange.unprompted = idle and exchange.kind != "Document"
        finally:
            await self._send("continueRequest", event)

    async def _take_response(self, exchange: Exchange, event: Json) -> None:
        """Copy a paused response into its exchange. An endless stream is left without a status."""
        exchange.failure = event.get("responseErrorReason", "")
        exchange.headers, status = event.get("responseHeaders", []), event.get("responseStatusCode")
        self._credentials.learn_headers(exchange.headers)
        if not status or exchange.content_type.startswith(_ENDLESS):
            return
        if not (300 <= status < 400 and exchange.header("location")):
            reply = await self._send("getResponseBody", event)
            body = reply["body"]
            exchange.body = text_of(base64.b64decode(body)) if reply["base64Encoded"] else body
            self._credentials.learn_response(exchange.body, exchange.content_type)
        exchange.status = status

    def conclude(self, episode: Episode) -> Episode:
        """Write the HAR files, unless the episode ended in an error."""
        if not episode.ending.is_error:
            exchanges = [each.public(self._credentials) for each in self._exchanges.values()]
            text = har_file.dump(exchanges, self._site)
            for path in self._paths:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, text)
        return episode


class HarPlayer(_Interceptor):
    """Answers an episode's requests from a HAR file, so that the site is never reached."""

    def __init__(self, task: Task, path: Path) -> None:
        super().__init__(task)
        self._path = path
        self._misses: list[str] = []
        self._playing = self._over = False

    async def start(self, page: Page) -> None:
        try:
            exchanges, self._recorded_site = har_file.load(self._path)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            message = f"{self._path} cannot be replayed: {cause}. {_AGAIN}"
            raise EpisodeStop(Ending.CASSETTE_MISS, message) from None
        self._playback, self._playing = Playback(exchanges), True
        await super().start(page)
        await page.context.route_web_socket(lambda _: self._playing, _refuse_socket)

    async def stop(self, page: Page) -> None:
        """End the replay. The page stays offline until it closes or another HAR takes over."""
        self._over = True
        self._misses += [f"the page never sent {each}" for each in self._playback.skipped()]
        if page.context.pages:
            vars(page.context)[_PLAYER] = self
            page.context.once("close", self._release)
        else:
            await self._release(page.context)

    async def _release(self, context: BrowserContext) -> None:
        vars(context).pop(_PLAYER, None)
        self._playing = False
        await self._interception.stop()

    async def _handle(self, event: Json) -> None:
        """Answer a paused request from the recording, or fail it and note the miss."""
        request = self._request_in(event)
        url = _moved(request.url, self._site, self._recorded_site)
        sent = _moved(request.sent, self._site, self._recorded_site)
        public = replace(request, url=url, sent=sent).public(self._credentials)
        answer = self._playback.answer(public)
        if answer is None:
            if request.kind in _NEEDED and not self._over and "/favicon." not in url:
                self._misses.append(f"it has no answer to {public}")
            await self._send("failRequest", event, errorReason="InternetDisconnected")
        elif answer.status:
            headers = [{**each, "value": self._local(each["value"])} for each in answer.headers]
            body = base64.b64encode(bytes_of(self._local(answer.body))).decode()
            phrase = responses.get(answer.status, "Unknown")
            reply = {"responseCode": answer.status, "responsePhrase": phrase, "body": body}
            await self._send("fulfillRequest", event, responseHeaders=headers, **reply)
        elif answer.failure or answer.headers:  # One that had no answer at all waits here too.
            await self._send("failRequest", event, errorReason=answer.failure or "Aborted")

    def _local(self, text: str) -> str:
        """Adapt recorded text to this run, with the site's present host and credentials."""
        return self._credentials.restore(_moved(text, self._recorded_site, self._site))

    def conclude(self, episode: Episode) -> Episode:
        """Turn an episode that left the recording into a cassette miss."""
        # A miss is the likely cause of any other error, such as a changed prompt.
        if not self._misses:
            return episode
        listed = "".join(f"\n  {miss}" for miss in self._misses[:5])
        detail = f"the episode left the recording in {self._path}:{listed}\n{_AGAIN}"
        return replace(episode, ending=Ending.CASSETTE_MISS, detail=detail, verdict=None)


def _moved(text: str, old: str, new: str) -> str:
    """Replace the host and port `old` with `new` in a text, also where they are URL-encoded."""
    for before, after in ((old, new), (old.replace(":", "%3A"), new.replace(":", "%3A"))):
        if before != after:
            pattern = rf"(?:(?<![\w.-])|(?<=%2F)){re.escape(before)}(?![\w-])"
            text = re.sub(pattern, after.replace("\\", ""), text)
    return text


async def _refuse_socket(route: WebSocketRoute) -> None:
    await route.close(code=1008, reason="the site is replayed from a HAR")
