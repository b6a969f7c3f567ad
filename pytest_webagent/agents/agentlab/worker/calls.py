"""Stand in for the host's tape, so that the agent's HTTP calls are recorded and replayed there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

from pytest_webagent.bridge.serve import ask_host
from pytest_webagent.models.cassettes.clients import CLIENTS
from pytest_webagent.models.cassettes.messages import Request, Response, TapeStop
from pytest_webagent.models.cassettes.routing import Call, routed_to, untaped

_Keep = Callable[[Response], None]


class _FarTape:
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
            with untaped():
                yield responses.append
        finally:
            if number is not None:
                self._ask("done", number=number, responses=[*map(astuple, responses)])

    def _ask(self, name: str, **arguments: object) -> Any:
        if self.closed:
            raise TapeStop("A call was made after the agent's step had ended.")
        if "stop" in (answer := ask_host("tape", what_for=name, **arguments)):
            raise TapeStop(answer["stop"])
        return answer


@contextmanager
def taped() -> Iterator[None]:
    """Ends early, with no error, if the host stops a call: the host knows why."""
    CLIENTS.install()
    tape = _FarTape()
    try:
        with routed_to(tape):
            yield
    except TapeStop:
        pass
    finally:
        tape.closed = True


def _response(status: int, headers: list[list[str]], body: bytes) -> Response:
    return Response(status, [(name, value) for name, value in headers], body)
