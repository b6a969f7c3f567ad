"""Where the gateway sends each provider's calls, and what an agent's process is told instead."""

import os
from collections.abc import Mapping
from dataclasses import replace

from pytest_webagent.cassettes.routing import Upstream
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError
from pytest_webagent.core.model import Model
from pytest_webagent.models.access import find_access, replay_access
from pytest_webagent.models.model import ProviderModel
from pytest_webagent.models.providers import PROVIDERS, Provider, split_name
from pytest_webagent.models.settings import ModelSettings, read_settings

_OFFERED = {
    "openai": PROVIDERS["openai"],
    "anthropic": PROVIDERS["anthropic"],
    "gemini": replace(
        PROVIDERS["openai"],
        name="gemini",
        url="https://generativelanguage.googleapis.com",
        url_variable="GOOGLE_GEMINI_BASE_URL",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        domains=("googleapis.com",),
    ),
}
_KEY_HEADERS = {"ANTHROPIC_API_KEY": "x-api-key"} | dict.fromkeys(
    _OFFERED["gemini"].key_variables, "x-goog-api-key"
)
_OTHER_MAKERS = (
    *("AZURE", "BROWSER_USE", "CEREBRAS", "COHERE", "DASHSCOPE", "DEEPSEEK", "FIREWORKS"),
    *("GOOGLE_GENERATIVE_AI", "GROK", "GROQ", "MISTRAL", "PERPLEXITY", "TOGETHER", "XAI"),
)
_WITHHELD = {
    *(name for provider in PROVIDERS.values() for name in provider.key_variables),
    *(f"{maker}_API_KEY" for maker in _OTHER_MAKERS),
    *("AZURE_OPENAI_KEY", "CLAUDE_CODE_OAUTH_TOKEN", *_KEY_HEADERS),
}
_SHORTEST_KEY = 8


class ProviderUpstreams:
    """The providers that the settings and this process's environment name, by their API.

    The episode's model is behind the API that it speaks, so OpenRouter's is behind OpenAI's.
    """

    names = tuple(_OFFERED)

    def __init__(self, model: Model | None, base_url: str | None) -> None:
        unnamed = ModelSettings(base_url=None if model else base_url)
        self._served = {name: (provider, unnamed) for name, provider in _OFFERED.items()}
        if isinstance(model, ProviderModel):
            provider, name = split_name(model.spec.name)
            settings = read_settings(model.spec, provider, name)
            api = provider.sdk
            self._served[api] = provider, replace(settings, base_url=settings.base_url or base_url)

    def find(self, name: str) -> Upstream:
        """The server behind an API. One that cannot be called has a refusal, and still replays."""
        provider, settings = self._served[name]
        try:
            return _upstream(name, provider, settings)
        except InputError as error:
            refusal = EpisodeStop(Ending.PROVIDER, str(error), fatal=True)
            return Upstream(replay_access(_OFFERED[name]).url, (), refusal)

    def environment(
        self, base: Mapping[str, str], url: str, token: str, *, replaying: bool
    ) -> dict[str, str]:
        """`base` with the gateway's address for each API, and with its token for every key."""
        named = {*_WITHHELD, *(each.key_env or "" for _, each in self._served.values())}
        keys = {each.get(name, "").strip() for name in named for each in (base, os.environ)}
        keys = {key for key in keys if len(key) >= _SHORTEST_KEY}
        variables = {
            name: token if value.strip() in keys else value
            for name, value in base.items()
            if name not in named
        }
        for name, provider in _OFFERED.items():
            address, key_names = provider.url_variable, provider.key_variables
            if not replaying and base.get(address) not in (None, os.environ.get(address)):
                # The agent has chosen another server, and its prompts must not go to ours.
                variables |= {each: base[each] for each in key_names if each in base}
                continue
            variables[address] = f"{url}/{name}"
            variables |= dict.fromkeys(key_names if name == "gemini" else key_names[:1], token)
        variables["OPENAI_API_BASE"] = variables["OPENAI_BASE_URL"]  # LangChain reads this first.
        if any(name.lower() in ("http_proxy", "all_proxy") for name in base):
            direct = f"{base.get('no_proxy') or base.get('NO_PROXY') or 'localhost'},127.0.0.1"
            variables |= {"no_proxy": direct, "NO_PROXY": direct}
        return variables


def _upstream(api: str, provider: Provider, settings: ModelSettings) -> Upstream:
    if provider.name == "bedrock" or settings.auth != "key":
        raise InputError(
            "the gateway for an agent's process cannot sign in to Bedrock or with Entra ID"
        )
    access = find_access(f"a call to {provider.name} by the agent's process", provider, settings)
    url = access.url.rstrip("/")
    if provider.name == "azure":
        url = url.removesuffix("/v1").removesuffix("/openai") + "/openai/v1"
    elif api != "openai":
        url = url.removesuffix("/v1")  # These SDKs add it to each path.
    name = _KEY_HEADERS.get(provider.key_variables[0] if settings.key_env else access.variable)
    key = (name, access.key) if name else ("authorization", f"Bearer {access.key}")
    return Upstream(url, [key] if access.key else [])
