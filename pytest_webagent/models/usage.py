"""Tokens and cost, read from a raw exchange with a provider."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.core.model import Usage
from pytest_webagent.core.model_requests import Purpose, model_named, purpose_of
from pytest_webagent.models.providers import PROVIDERS, REPLAY_DOMAIN, Provider, implied_provider

_JSON_API = re.compile(r"/(messages|completions|responses|model/.+/invoke)/?$")
_TOKEN_FIELDS = {"prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"}
_HTML = re.compile(rb"\s*<(!doctype|html|head|body)", re.IGNORECASE)
_FRAMED_USAGE = re.compile(rb'"usage":\{(?:[^{}]|\{[^{}]{0,500}\}){0,500}+\}')
"""The usage in one of Bedrock's binary streams."""
_LISTED_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_EXTRACTORS = (
    ("google", "default"),
    ("aws", "default"),
    ("cohere", "default"),
    ("cohere", "embeddings"),
)
"""The providers and API flavors in genai-prices whose form of usage no other provider has."""


@dataclass(frozen=True)
class Prices:
    """A user's prices, in dollars per million tokens. Unpriced cached tokens cost as input."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    model: str = ""
    """The only model that the prices apply to, if it is not empty."""

    def cost(self, usage: Usage) -> float:
        read, written = usage.cache_read_tokens, usage.cache_write_tokens
        return (
            max(usage.input_tokens - read - written, 0) * self.input
            + read * (self.input if self.cache_read is None else self.cache_read)
            + written * (self.input if self.cache_write is None else self.cache_write)
            + usage.output_tokens * self.output
        ) / 1e6


def usage_of(
    url: str,
    request_body: bytes,
    response_body: bytes,
    *,
    status: int = 200,
    prices: Prices | None = None,
    price_list: str | None = None,
) -> Usage | None:
    """What one exchange used, or None if it was no model call or the provider refused it.

    The response is decompressed. A reply whose usage cannot be read has no tokens and an unknown
    cost. `price_list` is a provider's id in genai-prices; by default the URL decides.
    """
    request = content_from(request_body)
    purpose = purpose_of(url, request)
    if purpose is Purpose.TOKEN_COUNT or (purpose is Purpose.OTHER and request is None):
        return None
    reply, counts = _merged(response_body)
    asked = model_named(url, request)
    if prices and prices.model and asked and prices.model.lower() != asked.lower():
        prices = None
    # The reply names the model behind an alias or an Azure deployment.
    in_path = model_named(url, None)
    names = (in_path, reply.get("model"), reply.get("modelVersion"), asked)
    models = [name for name in names if name and isinstance(name, str)]
    price_list = price_list or _replayed_price_list(url)
    billed = _billed(counts) if "openrouter" in (price_list or url) else None
    listed = None
    if _TOKEN_FIELDS & set(counts):
        usage = _tokens(counts)
    elif extracted := _extracted(reply, url):
        listed, price_list = extracted
        usage = Usage(*(getattr(listed, name) or 0 for name in _LISTED_FIELDS))
    elif "eval_count" in reply or "prompt_eval_count" in reply:  # Ollama.
        usage = Usage(_count(reply, "prompt_eval_count"), _count(reply, "eval_count"))
    elif counts or (purpose is not Purpose.OTHER and _is_reply(url, status, reply, response_body)):
        usage = Usage()
    else:
        return None
    cost: float | None
    if billed is not None and not prices:
        cost = billed
    elif not usage.input_tokens and not usage.output_tokens:
        if purpose is Purpose.OTHER:  # A search API reports its credits as `usage`.
            return None
        cost = 0.0 if prices and prices.cost(Usage(4, 1, 1, 1)) == 0 else None
    elif prices:
        cost = prices.cost(usage)
    else:
        cost = _listed_cost(listed or _listed(usage, counts), reply, models, price_list, url)
    return replace(usage, cost=cost)


def may_have_price(provider: Provider, model: str) -> bool:
    """Whether a call can be priced with no prices from the user."""
    if provider.name in ("azure", "openrouter"):  # The reply gives the model or the cost.
        return True
    tokens = _listed(Usage(1, 1), {})
    return _listed_cost(tokens, {}, [model], provider.price_list, "") is not None


def content_from(body: bytes) -> Any:
    """A request's body as data if it is JSON, else as text. None if it is empty."""
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return body.decode(errors="replace") or None


def documents_in(body: bytes) -> list[dict[str, Any]]:
    """The JSON objects of a response: one, an array, server-sent events, or one on each line."""
    whole = content_from(body)
    if not isinstance(whole, dict | list):
        lines = (line.removeprefix(b"data:").lstrip() for line in body.splitlines())
        whole = [content_from(line) for line in lines if line.startswith(b"{")]
        if not whole and (framed := _FRAMED_USAGE.search(body)):
            whole = content_from(b"{%s}" % framed[0])
    return [each for each in (whole if isinstance(whole, list) else [whole]) if type(each) is dict]


def _billed(counts: Mapping[str, Any]) -> float | None:
    """The dollars that OpenRouter reports for a call, or None if it does not report them all."""
    amounts: list[Any] = [counts.get("cost")]
    if counts.get("is_byok"):  # With the user's own key, `cost` is only OpenRouter's fee.
        details = counts.get("cost_details")
        amounts.append(details.get("upstream_inference_cost") if type(details) is dict else None)
    known = all(isinstance(each, int | float) and 0 <= each < 1e6 for each in amounts)
    return float(sum(amounts)) if known else None


def _is_reply(url: str, status: int, reply: Mapping[str, Any], body: bytes) -> bool:
    """Whether a response to a model request may be its answer, as opposed to an error page."""
    if not 200 <= status < 300 or reply.get("error") or _HTML.match(body):
        return False
    return bool(reply) if _JSON_API.search(urlsplit(url).path) else bool(body)


def _merged(body: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reply's top-level fields and its usage. In a stream, counts are running totals."""
    reply: dict[str, Any] = {}
    counts: dict[str, Any] = {}
    for event in documents_in(body):
        # Streams put the usage one level down, each API under a name of its own.
        inner = (event.get(name) for name in ("message", "response", "delta"))
        for part in (*(each for each in inner if isinstance(each, dict)), event):
            reply |= {key: value for key, value in part.items() if value is not None}
            if isinstance(part.get("usage"), dict):
                counts |= {key: value for key, value in part["usage"].items() if value is not None}
    return reply, counts


def _extracted(reply: Mapping[str, Any], url: str) -> tuple[Any, str] | None:
    """The usage as genai-prices reads it, and the id of the provider whose form it has."""
    if not {"usage", "usageMetadata", "usage_info", "meta", "result"} & set(reply):
        return None
    import genai_prices

    # With a model's name in it, the usage of a model that is not listed would not be read.
    nameless = {key: value for key, value in reply.items() if key not in ("model", "modelVersion")}
    sellers: list[dict[str, Any]] = [{"provider_api_url": url}]
    sellers += [{"provider_id": name, "api_flavor": flavor} for name, flavor in _EXTRACTORS]
    for seller in sellers:
        with suppress(LookupError, ValueError, TypeError, ArithmeticError):
            found = genai_prices.extract_usage(nameless, **seller)
            if all(0 <= (getattr(found.usage, name) or 0) < 1e12 for name in _LISTED_FIELDS):
                return found.usage, found.provider.id
    return None


def _count(counts: Any, *path: str) -> int:
    """The number at a path in nested data, or 0 if it is missing or is no plausible count."""
    for key in path:
        counts = counts.get(key) if isinstance(counts, Mapping) else None
    return int(counts) if isinstance(counts, int | float) and 0 < counts < 1e12 else 0


def _tokens(counts: Mapping[str, Any]) -> Usage:
    """Read token counts in OpenAI's or Anthropic's form, as compatible servers vary it.

    genai-prices refuses a form with a count left out, and misses Kimi's and LiteLLM's cached
    tokens.
    """
    chat = "prompt_tokens" in counts
    prompt = _count(counts, "prompt_tokens" if chat else "input_tokens")
    output = _count(counts, "completion_tokens" if chat else "output_tokens")
    details = "prompt_tokens_details" if chat else "input_tokens_details"
    read = _count(counts, "cache_read_input_tokens")
    written = _count(counts, "cache_creation_input_tokens")
    if not chat and details not in counts:
        prompt += read + written  # Anthropic counts cached tokens apart from the rest.
    read = read or _count(counts, details, "cached_tokens") or _count(counts, "cached_tokens")
    written = written or _count(counts, details, "cache_write_tokens")
    return Usage(prompt, output, read, written)


def _replayed_price_list(url: str) -> str | None:
    """The id in genai-prices of the provider that a replay's made-up host stands for."""
    name, _, domain = (urlsplit(url).hostname or "").partition(".")
    return PROVIDERS[name].price_list if domain == REPLAY_DOMAIN and name in PROVIDERS else None


def _listed(usage: Usage, counts: Mapping[str, Any]) -> Any:
    """The usage in the form of genai-prices."""
    import genai_prices

    return genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=_count(counts, "cache_creation", "ephemeral_1h_input_tokens") or None,
        web_searches=_count(counts, "server_tool_use", "web_search_requests") or None,
    )


def _listed_cost(
    tokens: Any, reply: Mapping[str, Any], models: list[str], price_list: str | None, url: str
) -> float | None:
    """The cost in genai-prices of the first of `models` that it lists, or None."""
    import genai_prices

    # Prices change by date and by hour. With the reply's own time, a replay costs the same.
    created = _count(reply, "created") or _count(reply, "created_at")
    when = datetime.fromtimestamp(created, UTC) if 0 < created < 1e10 else None
    seller = {"provider_id": price_list} if price_list else {"provider_api_url": url}
    lookups: list[tuple[str, dict[str, Any]]] = [(model, seller) for model in models]
    # Behind a gateway, a model that has one maker is taken to cost that maker's price.
    for model in models:
        if maker := implied_provider(model):
            lookups.append((model, {"provider_id": maker.price_list}))
    for model, where in lookups:
        with suppress(LookupError, ValueError):  # Not listed; counts that do not add up.
            price = genai_prices.calc_price(tokens, model, genai_request_timestamp=when, **where)
            return float(price.total_price)
    return None
