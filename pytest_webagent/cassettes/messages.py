"""HTTP messages in a form that belongs to no client library, and the ways a call is stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any, NamedTuple

Headers = Sequence[tuple[str, str]]
_REASONS = {status.value: status.phrase for status in HTTPStatus}


def header(headers: Headers, name: str) -> str:
    """The value of the first header with this lower-case name, or an empty string."""
    return next((value for key, value in headers if key.lower() == name), "")


@dataclass(frozen=True, repr=False)
class Request:
    """An HTTP request as its client would send it, credentials included."""

    method: str
    url: str
    headers: Headers
    body: bytes


@dataclass(frozen=True, repr=False)
class Response:
    """An HTTP response that has been read to its end."""

    status: int
    headers: Headers
    body: bytes
    """The body, decompressed."""

    def to_vcr(self) -> dict[str, Any]:
        """The response in the form that vcrpy plays and stores."""
        return {
            "status": {"code": self.status, "message": _REASONS.get(self.status, "")},
            "headers": {name: [value] for name, value in self.headers},
            "body": {"string": self.body},
        }


@dataclass(frozen=True)
class Recording:
    """One call as a cassette holds it."""

    method: str
    url: str
    headers: Mapping[str, str]
    content: Any
    """The request's body: parsed when it is JSON, a form or multipart, else text or None."""
    response: Response
    step: int


class SentImage(NamedTuple):
    """An image of a request, whose text there was `prefix` and then `data` in Base64."""

    path: tuple[str | int, ...]
    """The keys and indexes that lead to it in the request's body."""
    prefix: str
    data: bytes


class SentRequest(NamedTuple):
    """A request's JSON body with its secrets masked, and the images that were taken out of it."""

    body: Any
    """None if the body is no JSON."""
    images: list[SentImage]
    inexact: str
    """For a replayed call, how the model may have seen another request than this one."""


@dataclass(frozen=True)
class Exchange:
    """A completed call with no secret in it. Its URL and request are as a cassette has them."""

    url: str
    request: bytes = field(repr=False)
    response: bytes = field(repr=False)
    status: int
    seconds: float
    step: int
    live: bool
    number: int
    """The request's position among those of the episode."""
    sent: SentRequest = field(repr=False)
    """The request as it was sent, which `request` is not."""


class CassetteStop(BaseException):
    """Stops an HTTP call. It is no Exception, which SDKs would retry as a lost connection.

    When a callback of the cassette raised, `__cause__` is what it raised.
    """


class CassetteMiss(CassetteStop):
    """The cassette has no reply to a call, and the call may not go live."""
