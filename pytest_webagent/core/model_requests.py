"""Tell a request to a model from an agent's other requests, whatever API it uses.

A model call that is missed is money spent unseen, so a request in doubt counts as one.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

IMAGE = "<image>"
"""What a cassette holds in place of an image in a request."""


class Purpose(Enum):
    """What a request is for, as far as its path and body show."""

    GENERATION = auto()
    EMBEDDING = auto()
    """Embedding or reranking, which is paid for but decides no step."""
    UNCLEAR = auto()
    """Text or an image sent to an unknown endpoint. It counts as a generation."""
    TOKEN_COUNT = auto()
    """A request that goes to a provider and is free."""
    OTHER = auto()


_FREE = re.compile(r"[/:](count[-_]?tokens|input_tokens|(de)?tokenize|moderations)$")
_EMBEDDING = re.compile(r"embed|rerank")
_MODEL_PATH = re.compile(
    r"/model/.+/(invoke|converse)[\w-]*$|/(models|endpoints)/[^/]+:\w+$"
    r"|/(completions?|embed(dings?)?|rerank|generate(_stream)?|generations|infer(ence)?|llm"
    r"|predict(ions?)?|invocations|audio/(speech|transcriptions|translations))$"
)
_SERVICE_PATH = re.compile(
    r"[/_:.-](\w*search|scrape|crawl|graphql|log-?in|sign-?in|token|telemetry|analytics|track"
    r"|capture|ingest(ion)?|envelope|traces?|spans|logs?|metrics|events?|runs/(batch|multipart))$"
)
_PROMPT_FIELDS = {"messages", "prompt", "contents", "instances", "inputs", "inputText"}
_FIELDS_BESIDE_A_MODEL = {"input", "message", "text", "texts", "content", "query", "documents"}
_QUERY_FIELDS = {"q", "query"}
_LONGEST_QUERY = 200
_FEWEST_WORDS = 3
_DIGEST = re.compile(r"<\d+ bytes, sha256 \w+>")
_MODEL_IN_PATH = re.compile(r"/model/(.+)/(?:invoke|converse)[\w-]*/?$|/models/([^/]+):\w+/?$")


def purpose_of(url: str, content: Any) -> Purpose:
    """Classify an agent's request. `content` is its body as a cassette holds it, or None."""
    parts = urlsplit(url)
    path = unquote(parts.path).lower().rstrip("/")
    if content is None:
        return Purpose.UNCLEAR if "prompt" in parse_qs(parts.query) else Purpose.OTHER
    if _FREE.search(path):
        return Purpose.TOKEN_COUNT
    fields = set(content) if isinstance(content, dict) else set()
    names_model = "model" in fields and fields & _FIELDS_BESIDE_A_MODEL
    if names_model or fields & _PROMPT_FIELDS or _MODEL_PATH.search(path):
        embeds = _EMBEDDING.search(f"{path} {model_named(url, content).lower()}")
        return Purpose.EMBEDDING if embeds else Purpose.GENERATION
    if _SERVICE_PATH.search(path) or fields & {"jsonrpc", "password", "batch"}:
        return Purpose.OTHER
    return Purpose.UNCLEAR if any(map(_is_prompt, _texts(content))) else Purpose.OTHER


def is_surely_model_call(url: str, content: Any) -> bool:
    """Whether a request goes to a model, by a stricter rule than `purpose_of` has for an agent.

    This is for code that also talks to the site under test, where one sign alone is common. Two of
    three must hold: the request names a model, it has a prompt, and its path is a model API's.
    """
    if content is None:
        return False
    fields = set(content) if isinstance(content, dict) else set()
    has_prompt = bool(fields & (_PROMPT_FIELDS | {"input"}))
    has_path = bool(_MODEL_PATH.search(unquote(urlsplit(url).path).lower().rstrip("/")))
    return bool(model_named(url, content)) + has_prompt + has_path >= 2


def model_named(url: str, content: Any) -> str:
    """The model that a request names in its path or its body, or an empty string."""
    if in_path := _MODEL_IN_PATH.search(urlsplit(url).path):
        return unquote(in_path[1] or in_path[2])
    name = content.get("model") if isinstance(content, dict) else None
    return name if isinstance(name, str) else ""


def _texts(value: Any, field: str = "") -> Iterator[str]:
    """The strings of a body, without search queries."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _texts(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, field)
    elif isinstance(value, str):
        is_query = field in _QUERY_FIELDS and len(value) <= _LONGEST_QUERY and "\n" not in value
        if not is_query and not _DIGEST.fullmatch(value):
            yield value


def _is_prompt(text: str) -> bool:
    """Whether a text has enough words, or an image, to be a prompt."""
    # Chinese and Japanese have no spaces between words.
    unspaced = len(text) >= 10 and not text.isascii()
    return IMAGE in text or unspaced or len(text.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS
