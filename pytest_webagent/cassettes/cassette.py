"""One episode's calls: replayed from its cassette, or made live and kept for it."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

from pytest_webagent.cassettes import file, secrets
from pytest_webagent.cassettes.content import as_json, content_of, endpoint, map_text
from pytest_webagent.cassettes.interception import intercepting, routed_to
from pytest_webagent.cassettes.matching import Player, Restate, difference, request_text
from pytest_webagent.cassettes.messages import (
    CassetteMiss,
    CassetteStop,
    Exchange,
    Recording,
    Request,
    Response,
    SentRequest,
)
from pytest_webagent.cassettes.path_normalizer import PathNormalizer
from pytest_webagent.cassettes.recording_buffer import RecordingBuffer
from pytest_webagent.cassettes.replies import is_transient_fault
from pytest_webagent.cassettes.routing import Call, Keep, Upstreams, unrecorded
from pytest_webagent.cassettes.secrets import Secrets
from pytest_webagent.cassettes.sent import sent_request
from pytest_webagent.core.checkpoint import before_call_sync
from pytest_webagent.core.clock import off_the_clock
from pytest_webagent.core.model_requests import Purpose, purpose_of

if TYPE_CHECKING:
    from pytest_webagent.cassettes.gateway import Gateway

Mode = Literal["none", "once", "rewrite", "resume", "heal"]
Match = Literal["target", "content", "order"]
_PENDING = Response(0, (), b"")
_FAILED = Response(
    503,
    (("content-type", "application/json"),),
    b'{"error": {"message": "This request failed when it was recorded."}}',
)


class Observer(Protocol):
    """Is told when a live request starts, and when one ends with no response."""

    def on_request(self, number: int, asked: Recording) -> None: ...

    def on_no_response(self, number: int, error: BaseException | None) -> None: ...


class Cassette:
    """The HTTP calls of one episode: replayed from its file, or made live and stored in it.

    The mode `resume` replays what matches from `partial` (from `path` if there is none), and makes
    the other calls live. The mode `heal` replays until `go_live`, and saves to `partial` alone, for
    the caller to put in place. `roots` names folders that differ between machines. The callbacks
    run on the thread of the call, and what they raise stops it as the cause of a `CassetteStop`. A
    file that is to be replayed and cannot be read raises InputError.
    """

    def __init__(
        self,
        path: Path,
        mode: Mode,
        *,
        match: Match = "content",
        header: Mapping[str, Any] | None = None,
        partial: Path | None = None,
        roots: Mapping[str, str | os.PathLike[str]] | None = None,
        secrets: Iterable[str] = (),
        on_exchange: Callable[[Exchange], None] = lambda exchange: None,
        before_live_call: Callable[[], None] = lambda: None,
        observer: Observer | None = None,
        upstreams: Upstreams | None = None,
    ) -> None:
        self.path, self.partial, self.match = path, partial, match
        self.replaying = mode == "none" or (mode in ("once", "heal") and path.exists())
        """Whether the episode starts from the stored calls. Only one that heals can go live."""
        self.adapts = self.replaying and match != "content"
        """Whether the episode may be replayed on pages that differ from the recorded ones."""
        self.heals = mode == "heal"
        self.may_go_live = self.heals
        """Whether a request that is not in the cassette calls `go_live`, and is no miss."""
        self.healed = False
        self.loosen: Callable[[str], str] | None = None
        """Leaves out of a model request's text what need not match, if no request is equal."""
        self.restate: Restate = lambda recorded, asked: recorded
        self.why_outdated: Callable[[Recording], str] = lambda asked: ""
        """Sees each request, and says why no recording may answer it even if one matches."""
        self.steps_to_store: Callable[[], list[dict[str, Any]]] = list
        self.header = dict(header or {})
        """The metadata that `save` stores. Callers may add to it until then."""
        self.step = 0
        self.live_calls = 0
        self.replayed_calls = 0
        self.loose_calls = 0
        self.drift: list[str] = []
        self.stop: CassetteStop | None = None
        """The error that stopped a call, and that stops every later one too."""
        self.missed: dict[str, str] = {}
        """After a miss, the whole text of the `missed` request and of the nearest `recorded`."""
        self.closed = False
        self.gateway: Gateway | None = None
        """The server for the agent's processes. It starts with the first, given `upstreams`."""

        source = (partial or path) if mode == "resume" else path
        self.has_source = (self.replaying or mode == "resume") and source.exists()
        self.recorded_header, self.recordings, self.steps, self.format = (
            file.read(source, torn=mode == "resume")
            if self.has_source
            else file.Contents({}, [], [])
        )
        self._in_order = match == "order" and self.replaying and not self.heals
        self._player = Player(self.recordings, in_order=self._in_order)
        self._given = Secrets(values := list(secrets))
        self._secrets = Secrets(values)
        self._buffer = RecordingBuffer(self.header, self._secrets, partial)
        self._paths = PathNormalizer(roots or {})
        self._on_exchange, self._before_live_call = on_exchange, before_live_call
        self._numbers = count()
        self._observer, self._upstreams = observer, upstreams
        self._lock = threading.RLock()
        self._episode: ExitStack | None = None

    @property
    def miss(self) -> CassetteMiss | None:
        """The miss that stopped the episode's calls, if one has."""
        return self.stop if isinstance(self.stop, CassetteMiss) else None

    @property
    def offline(self) -> bool:
        """Whether calls are answered from the stored ones alone."""
        return self.replaying and not self.healed

    @property
    def is_outdated(self) -> bool:
        """Whether the stored cassette lacks what this version would store of the same episode."""
        return self.format < file.FORMAT or (not self.steps and bool(self.steps_to_store()))

    @property
    def unused(self) -> int:
        """How many recordings a replay has not asked for."""
        return self._player.unplayed if self.offline else 0

    @property
    def next_recorded_step(self) -> int | None:
        """The step of the next call that a replay expects."""
        return self._player.next_step if self.offline else None

    def active(self, *, model_calls_only: bool = False) -> AbstractContextManager[None]:
        """Route here the HTTP calls of a block, and of the tasks and threads that it starts."""
        return routed_to(self, model_calls_only=model_calls_only)

    def open(self) -> None:
        """Take the model calls of all other code in the process too, from now until `close`."""
        if self._episode is None and not self.closed:
            self._episode = ExitStack()
            self._episode.enter_context(intercepting(self))

    def environment(self, base: Mapping[str, str]) -> Mapping[str, str]:
        """The variables for a process that the agent starts, which send its model calls here."""
        from pytest_webagent.cassettes.gateway import Gateway

        if self._upstreams is None:
            return base
        with self._lock:
            self.gateway = self.gateway or Gateway(self, self._upstreams)
            if self.closed:
                self.gateway.close()
        return self.gateway.environment(base)

    def close(self) -> None:
        """End the episode, and stop the calls of any code that it has left running."""
        with self._lock:
            self.closed = True
        if self.gateway:
            self.gateway.close()
        if self._episode:
            self._episode.close()

    def save(self, *, even_if_empty: bool = False) -> None:
        """Close the cassette and, unless it has only replayed, write what it recorded."""
        self.close()
        if not self.offline or (self.heals and self.is_outdated):
            path = self.partial if self.heals and self.partial else self.path
            self._buffer.save(path, self._portable_steps, even_if_empty=even_if_empty)

    def go_live(self) -> None:
        """Replay no more: keep the calls so far, and make all later ones live."""
        self.healed = True

    def rewind(self) -> None:
        """Forget a miss and all that was replayed before it, to replay from the start."""
        self._player = Player(self.recordings, in_order=self._in_order)
        self._buffer = RecordingBuffer(self.header, self._secrets, self.partial)
        self.stop, self.replayed_calls, self.may_go_live = None, 0, False

    def learn_ports(self, *texts: str) -> None:
        """Note the loopback ports of today's page, which `local` puts into recorded steps."""
        for text in texts:
            self._paths.number_ports(text)

    def local(self, step: dict[str, Any]) -> dict[str, Any]:
        """A recorded step with this run's ports and folders."""
        return dict(map_text(step, self._paths.local_page, keys=True))

    def hide(self, text: str) -> str:
        """A text with `<secret>` for each secret that is known so far."""
        return self._secrets.text(text)

    def public(self, text: str) -> str:
        """A text as it compares with a stored one: with no secret, port or local folder."""
        return self._secrets.text(self._paths.portable_request(text))

    def _portable_steps(self) -> Any:
        steps = self.steps_to_store()
        for step in steps:
            self.learn_ports(step["url"], step["tree"])
        return map_text(steps, self._paths.portable_page, keys=True)

    def call(self, request: Request) -> Call:
        """Answer a request with its recorded reply, or let it go live. Raises CassetteStop."""
        if self.gateway and request.url.startswith(f"{self.gateway.url}/"):
            # This is a forked process's copy of the cassette, and the real one gets the call.
            return Call(None, _passing)
        before_call_sync(request.method)
        content = content_of(request)
        with self._lock:
            self._check()
            self._secrets.learn_request(request, content)
            if secrets.signs_in(request, content):
                return self._sign_in(request, content)
            number = next(self._numbers)
            ports = self._paths.ports_in([content, request.url.partition("?")[2]])
            local = map_text(content, self._given.text)
            content = self._paths.portable_request(local)
            asked = Recording(
                request.method.upper(),
                secrets.public_url(request.url, has_body=content is not None),
                secrets.public_request_headers(request.headers),
                secrets.without_credential_fields(content),
                _PENDING,
                self.step,
            )
            unequal = self.loose_calls + len(self.drift)
            found = self._find(asked)
            if found is None:
                return Call(None, lambda: self._live(number, asked, request.body, ports))
            inexact = "the model may have seen other local ports or folders" * (content != local)
            if self.loose_calls + len(self.drift) > unequal:
                inexact = "the reply was recorded for another prompt"
            sent = sent_request(request.body, self.hide, inexact)
            self.replayed_calls += 1
            if self.heals or not self.replaying:
                self._buffer.carry_over(number, found)
            reply = replace(
                found.response, body=self._paths.local_reply(found.response.body, ports)
            )
        self._report(number, replace(asked, url=found.url, response=reply), sent, 0.0, live=False)
        return Call(reply, lambda: nullcontext(self._secrets.learn_response))

    def unrecordable(self, what: str) -> None:
        """Raise a miss in a replay for a call that cannot be recorded, as it uses `what`."""
        with self._lock:
            self._check()
            if self.offline:
                raise self._miss(f"the call uses {what}, which a cassette cannot replay.")

    def halt(self, error: BaseException) -> CassetteStop:
        """Stop every later call because of `error`, whether or not the caller catches it."""
        stop = CassetteStop(str(error))
        stop.__cause__ = error
        self.stop = self.stop or stop
        return stop

    def _check(self) -> None:
        if self.stop:
            raise self.stop
        if self.closed:
            raise CassetteStop("A call was made after its episode had ended.")

    def _find(self, asked: Recording) -> Recording | None:
        """The recording that answers a request, or None if the request may go live."""
        outdated = self.why_outdated(asked)
        if outdated and self.offline and not self.may_go_live:
            raise self._miss(outdated)
        if outdated and self.offline:
            self.go_live()
        if self.healed:
            return None
        found = self._player.play(asked)
        if found or not self.replaying:
            return found
        asks_model = purpose_of(asked.url, asked.content) is not Purpose.OTHER
        loosen = self.loosen if asks_model else None
        if loosen and (found := self._player.play_alike(asked, loosen, self.restate)):
            self.loose_calls += 1
            return found
        if self.may_go_live:
            self.go_live()
            return None
        if found := self._player.play_next(asked):
            changes = difference(found, asked, self._secrets.text)
            self.drift.append(f"Step {self.step}: the request has changed.\n{changes}")
            return found
        raise self._miss(self._why_missing(asked))

    def _why_missing(self, asked: Recording) -> str:
        self.missed = {"missed": request_text(asked, self._secrets.text)}
        if nearest := self._player.nearest(asked):
            nearest = self.restate(nearest, asked) or nearest
            self.missed["recorded"] = request_text(nearest, self._secrets.text)
            changes = difference(nearest, asked, self._secrets.text)
            return f"the request differs from that in {self.path} (- recorded, + now):\n{changes}"
        what = self._secrets.text(endpoint(asked.method, asked.url, asked.content))
        if self.has_source:
            return f"{what} is one call more than the {self.replayed_calls} in {self.path}."
        return f"{what} has no recording, because {self.path} does not exist."

    def _miss(self, cause: str) -> CassetteStop:
        self.stop = CassetteMiss(f"Cassette miss at step {self.step}: {cause}")
        return self.stop

    def _sign_in(self, request: Request, content: Any) -> Call:
        """Answer a client's sign-in request without storing it.

        It is all secrets, and whether it happens depends on the client's cache.
        """

        @contextmanager
        def live() -> Iterator[Keep]:
            with unrecorded():
                yield learn

        def learn(response: Response) -> None:
            with self._lock:
                self._secrets.learn_response(response)

        offline = self.replaying and not self.heals  # A token must outlast the replayed steps.
        if offline and not secrets.asks_for_token(request, content):
            raise self._miss("the client signs in to its provider. Give it a dummy key to replay.")
        return Call(secrets.stand_in_token() if offline else None, live)

    @contextmanager
    def _live(self, number: int, asked: Recording, body: bytes, ports: list[str]) -> Iterator[Keep]:
        """The block in which a request is sent. It yields the function that stores the reply."""
        with self._stopping():
            self._before_live_call()
        with self._lock:
            self.live_calls += 1
        if self._observer:
            self._observer.on_request(number, asked)
        started, responded = time.monotonic(), False
        failure: BaseException | None = None

        def keep(response: Response) -> None:
            nonlocal responded
            seconds, responded = time.monotonic() - started, True
            headers = secrets.public_response_headers(response.headers)
            reply = Response(response.status, headers, response.body)
            with self._lock, self._stopping():
                self._secrets.learn_response(response)
                if is_transient_fault(response):
                    failed = _public_failure(asked, reply)
                    failed = replace(failed, body=self._paths.portable_reply(failed.body, ports))
                    self._buffer.add_failed(number, replace(asked, response=failed))
                elif not self.closed:
                    stored = replace(reply, body=self._paths.portable_reply(reply.body, ports))
                    self._buffer.add(number, replace(asked, response=stored))
            sent = sent_request(body, self.hide, None)  # The reply may have shown more secrets.
            self._report(number, replace(asked, response=reply), sent, seconds, live=True)

        try:
            with unrecorded():  # One library's call may go through another.
                yield keep
        except BaseException as error:
            failure = error
            raise
        finally:
            if not responded:
                with self._lock:
                    self._buffer.add_failed(number, replace(asked, response=_FAILED))
                if self._observer:
                    self._observer.on_no_response(number, failure)

    def _report(
        self, number: int, recording: Recording, sent: SentRequest, seconds: float, *, live: bool
    ) -> None:
        """Pass a completed call, with its secrets hidden, to the `on_exchange` callback."""
        clean = self._secrets.recording(recording)
        content, response = clean.content, clean.response
        text = content if isinstance(content, str) else "" if content is None else as_json(content)
        exchange = Exchange(
            clean.url,
            text.encode(),
            response.body,
            response.status,
            seconds,
            clean.step,
            live,
            number,
            sent,
        )
        with self._stopping():
            self._on_exchange(exchange)

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        """Run a callback off the agent's clock, and turn its error into a `CassetteStop`.

        An SDK would take an ordinary error for a lost connection, and pay for the call again.
        """
        try:
            with unrecorded(), off_the_clock():
                yield
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            raise self.halt(error) from error


@contextmanager
def _passing() -> Iterator[Keep]:
    with unrecorded():
        yield lambda _: None


def _public_failure(asked: Recording, response: Response) -> Response:
    """A failed response as it is stored. A provider's text is dropped: it can quote a key."""
    if asked.content is None and response.status not in (200, 401, 429):
        return response
    return _FAILED if response.status == 200 else replace(_FAILED, status=response.status)
