"""How the providers differ, as data."""

import re
from dataclasses import dataclass
from typing import Literal

from pytest_webagent.core.errors import InputError, unknown

Api = Literal["messages", "chat", "responses"]
ReasoningForm = Literal["effort", "object", "switch", "adaptive", "budget", "between_tools"]
"""How a request asks for reasoning: `reasoning_effort`, `reasoning.effort` or a `thinking` form."""


@dataclass(frozen=True)
class Provider:
    """One provider's addresses, variables and quirks.

    A field that ends in `_names` is a pattern, which is searched for in the model's name.
    """

    name: str
    apis: tuple[Api, ...]
    """The APIs that the provider serves. The first is the default, unless `own_api` is."""
    url: str
    url_variable: str
    key_variables: tuple[str, ...]
    domains: tuple[str, ...]
    """The domains to which the provider's key may be sent without being asked for by name."""
    price_list: str
    """The provider's id in genai-prices."""
    own_api: Api | None = None
    """The default API on the provider's own domains, where compatible servers need another."""
    bare_names: str = "(?!)"
    """Names that imply this provider."""
    max_completion_tokens_names: str = "(?!)"
    """Models that take `max_completion_tokens`. Some compatible servers ignore it in silence."""
    cache_mark_names: str = "(?!)"
    """Models that cache a prefix only up to a mark. The rest find it by themselves."""
    reasoning: ReasoningForm = "effort"
    older_reasoning: tuple[str, ReasoningForm] = ("(?!)", "effort")
    """A pattern of names, and the form that those models take instead."""
    reasoning_levels: tuple[str, tuple[str, ...]] = ("(?!)", ())
    """A pattern of names, and their only levels, where another would be ignored in silence."""
    fixed_sampling_names: str = "(?!)"
    """Models for which `temperature` and `top_p` are refused here, or ignored in silence."""

    @property
    def sdk(self) -> str:
        """The package that makes the provider's calls, which is named for the maker of its API."""
        return "anthropic" if "messages" in self.apis else "openai"


_OPENAI_NAMES = r"^(ft:)?(gpt-(?!oss)|chatgpt-|o\d(-|$))"
_CLAUDE_BEFORE_4_6 = r"claude-(3|[a-z]+-4(-[015])?(-\d{8}|$))"
CLAUDE_FROM_4_7 = r"claude-([a-z]+-(4[-.][7-9]|[5-9])(?!\d)|mythos)"
_GPT_FROM_5_6 = r"gpt-(5\.[6-9]|[6-9])"

THINKS_BY_DEFAULT_NAMES = r"claude-([a-z]+-[5-9](?!\d)|mythos)"
ALWAYS_THINKS_NAMES = r"claude-(fable|mythos|opus-5[-.][5-9]\b|sonnet-5[-.][6-9]\b)"
BETWEEN_TOOLS_NAMES = r"claude-sonnet-5[-.]5\b"
"""Models whose word for no thinking is `between_tools`."""
NO_FORCED_TOOL_NAMES = r"claude-((opus|sonnet)-5[-.][5-9]|fable-5[-.][1-9])\b"

PROVIDERS = {
    provider.name: provider
    for provider in (
        Provider(
            "anthropic",
            apis=("messages",),
            url="https://api.anthropic.com",
            url_variable="ANTHROPIC_BASE_URL",
            key_variables=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
            domains=("anthropic.com",),
            price_list="anthropic",
            bare_names="^claude-",
            fixed_sampling_names="claude",  # The API has had neither since its version 2026-10-21.
            cache_mark_names="",
            reasoning="adaptive",
            older_reasoning=(_CLAUDE_BEFORE_4_6, "budget"),
        ),
        Provider(
            "bedrock",
            apis=("messages",),
            url="",  # The SDK derives it from the region.
            url_variable="ANTHROPIC_BEDROCK_BASE_URL",
            key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
            domains=("amazonaws.com", "api.aws"),
            price_list="aws",
            bare_names=r"^([a-z-]+\.)?anthropic\.claude-",
            fixed_sampling_names="claude",
            cache_mark_names="",
            reasoning="adaptive",
            older_reasoning=(_CLAUDE_BEFORE_4_6, "budget"),
        ),
        Provider(
            "openai",
            apis=("chat", "responses"),
            url="https://api.openai.com/v1",
            url_variable="OPENAI_BASE_URL",
            key_variables=("OPENAI_API_KEY",),
            domains=("openai.com",),
            price_list="openai",
            own_api="responses",  # Its newer models take no tools in Chat Completions.
            bare_names=_OPENAI_NAMES,
            cache_mark_names=_GPT_FROM_5_6,
            max_completion_tokens_names=_OPENAI_NAMES,
        ),
        Provider(
            "azure",
            apis=("chat", "responses"),
            url="",  # Each resource has its own.
            url_variable="AZURE_OPENAI_ENDPOINT",
            key_variables=("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
            domains=("azure.com", "azure.us", "azure.cn", "azure-api.net"),
            price_list="azure",
            cache_mark_names=_GPT_FROM_5_6,
            max_completion_tokens_names="",
        ),
        Provider(
            "openrouter",
            apis=("chat",),
            url="https://openrouter.ai/api/v1",
            url_variable="OPENROUTER_BASE_URL",
            key_variables=("OPENROUTER_API_KEY",),
            domains=("openrouter.ai",),
            price_list="openrouter",
            cache_mark_names=f"^~?anthropic/|{_GPT_FROM_5_6}",
            fixed_sampling_names=rf"{CLAUDE_FROM_4_7}|^openai/(gpt-[5-9]|o\d)",
            reasoning="object",
        ),
        Provider(
            "kimi",
            apis=("chat",),
            url="https://api.moonshot.ai/v1",
            url_variable="MOONSHOT_BASE_URL",
            key_variables=("MOONSHOT_API_KEY", "KIMI_API_KEY"),
            domains=("moonshot.ai", "moonshot.cn", "kimi.ai", "kimi.com"),
            price_list="moonshotai",
            bare_names="^(kimi|moonshot)-",
            max_completion_tokens_names="",
            older_reasoning=("^kimi-k2", "switch"),
            reasoning_levels=("^kimi-k3", ("low", "high", "max")),
        ),
    )
}

TEXT_ONLY_NAMES = (
    r"gpt-3\.?5|gpt-oss|(^|/)(gpt-4|o1-mini|o3-mini)(-[\d-]+)?$|smollm"
    r"|kimi-k2(-|$)|moonshot-v1-(\d+k|auto)$"
)
"""Models known to take no images, whoever serves them."""

REPLAY_DOMAIN = "replay.invalid"
"""An offline model addresses PROVIDER.replay.invalid, so what no cassette answers goes nowhere."""


def matches(pattern: str, model: str) -> bool:
    """Whether a model's name holds a match of the pattern, in any case."""
    return re.search(pattern, model, re.IGNORECASE) is not None


def implied_provider(model: str) -> Provider | None:
    """The provider that a bare model name such as `gpt-6-luna` implies, if any."""
    return next((p for p in PROVIDERS.values() if matches(p.bare_names, model)), None)


def split_name(name: str) -> tuple[Provider, str]:
    """The provider and its own name for the model, from `provider/name` or a bare name."""
    prefix, slash, model = name.partition("/")
    provider = PROVIDERS.get(prefix.strip().lower())
    if provider and not model.strip():
        raise InputError(f"{name!r} names no model. Write {provider.name}/NAME.")
    if provider:
        return provider, model.strip()
    if not slash and (provider := implied_provider(name)):
        return provider, name
    problem = (
        unknown("provider", prefix, PROVIDERS)
        if slash
        else f"this name implies no provider. Write PROVIDER/{name}, with one of: "
        + ", ".join(sorted(PROVIDERS))
    )
    raise InputError(
        f"{name}: {problem}. For a compatible server, write openai/{name} and give its base URL."
    )
