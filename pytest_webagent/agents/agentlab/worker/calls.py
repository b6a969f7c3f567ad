"""Stand in for the host's tape, so that the agent's HTTP calls are recorded and replayed there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

from pytest_webagent.bridge.serve import ask_host
from pytest_webagent.cassettes.clients import CLIENTS
from pytest_webagent.cassettes.messages import CassetteStop, Request, Response
from pytest_webagent.cassettes.routing import Call, routed_to, unrecorded

_Keep = Callable[[Response], None]


class _RemoteCassette:
    closed = False

    def call(self, request: Request) -> Call:
        # Tokenizers and price lists are fetched once and cached, so no episode can own them.
        if request.method.upper() in ("GET", "HEAD"):
            return Call(None, lambda: self._live(None))
        answer = self._ask("call", request=astuple(request))
        reply = answer.get("reply") and _response(*answer["reply"])
        return Call(reply, lambda: self._live(answer["number"]))

    def unrecordable(self, what: str) -> None:
        self._ask("unrecordable", what=what)

    @contextmanager
    def _live(self, number: int | None) -> Iterator[_Keep]:
        responses: list[Response] = []
        try:
            with unrecorded():
                yield responses.append
        finally:
            if number is not None:
                self._ask("done", number=number, responses=[*map(astuple, responses)])

    def _ask(self, name: str, **arguments: object) -> Any:
        if self.closed:
            raise CassetteStop("A call was made after the agent's step had ended.")
        if "stop" in (answer := ask_host("tape", what_for=name, **arguments)):
            raise CassetteStop(answer["stop"])
        return answer


@contextmanager
def taped() -> Iterator[None]:
    """Ends early, with no error, if the host stops a call: the host knows why."""
    CLIENTS.install()
    cassette = _RemoteCassette()
    try:
        with routed_to(cassette):
            yield
    except CassetteStop:
        pass
    finally:
        cassette.closed = True


def _response(status: int, headers: list[list[str]], body: bytes) -> Response:
    return Response(status, [(name, value) for name, value in headers], body)
