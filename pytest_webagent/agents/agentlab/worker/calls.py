"""Send a bridged agent's HTTP calls to the host's cassette, to be recorded and replayed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import Any

from pytest_webagent.bridge.serve import ask_host
from pytest_webagent.cassettes.interception import routed_to
from pytest_webagent.cassettes.messages import CassetteStop, Request, Response
from pytest_webagent.cassettes.routing import Call, Keep, unrecorded


class _RemoteCassette:
    """A worker's proxy for the episode's cassette, which is in the host."""

    closed = replaying = False

    def call(self, request: Request) -> Call:
        # Tokenizers and price lists are fetched once and cached, so no episode can own them.
        if request.method.upper() in ("GET", "HEAD"):
            return Call(None, lambda: self._live(None))
        answer = self._ask("call", request=astuple(request))
        reply = answer.get("reply") and _response(*answer["reply"])
        return Call(reply, lambda: self._live(answer["number"]))

    def unrecordable(self, what: str) -> None:
        self._ask("unrecordable", what=what)

    def halt(self, error: BaseException) -> None:
        self.closed = True

    @contextmanager
    def _live(self, number: int | None) -> Iterator[Keep]:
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
        if "stop" in (answer := ask_host("cassette", what_for=name, **arguments)):
            raise CassetteStop(answer["stop"])
        return answer


class _HostLibraries:
    """An import hook that finds some libraries in the host's environment."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def use_host_libraries(folders: dict[str, str]) -> None:
    """Import vcrpy from the host's folder, and what it needs too unless that is installed here."""
    wanted = {name: at for name, at in folders.items() if name == "vcr" or not find_spec(name)}
    sys.meta_path.insert(0, _HostLibraries(wanted))
    import_module("vcr")  # Now, and not on the agent's clock.


@contextmanager
def relayed() -> Iterator[None]:
    """Send this block's HTTP calls to the host's cassette.

    If the host stops a call, the block ends early with no error: the host knows why.
    """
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
