"""A model's settings: `PROVIDER/NAME,max_tokens=512`."""

import re
from dataclasses import dataclass
from typing import Literal

from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.models.providers import (
    ALWAYS_THINKS_NAMES,
    NO_FORCED_TOOL_NAMES,
    Api,
    Provider,
    matches,
)
from pytest_webagent.models.usage import Prices

Reasoning = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True)
class ModelSettings:
    """The settings that can follow a model's name."""

    # These change the replies, so they are part of the model's name.
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    context_length: int | None = None
    reasoning: Reasoning | None = None
    tool_choice: Literal["auto", "required"] = "auto"
    images: bool | None = None
    api: Api | None = None
    # These do not. A request's body must never depend on them: a replay is made without them.
    base_url: str | None = None
    key_env: str | None = None
    auth: Literal["key", "entra"] = "key"
    api_version: str | None = None
    region: str | None = None
    timeout: float = 300.0
    retries: int = 5
    input_price: float | None = None
    output_price: float | None = None
    cache_read_price: float | None = None
    cache_write_price: float | None = None

    @property
    def prices(self) -> Prices | None:
        if self.input_price is None or self.output_price is None:
            return None
        return Prices(
            self.input_price, self.output_price, self.cache_read_price, self.cache_write_price
        )

    def in_name(self) -> dict[str, str]:
        """The settings that change replies, each in one spelling, without the defaults."""
        values = {key: getattr(self, key) for key in _IN_NAME}
        return {
            key: str(value).lower().removesuffix(".0")
            for key, value in values.items()
            if value != getattr(ModelSettings, key) and (key != "api" or value == "responses")
        }


_IN_NAME = (
    *("temperature", "top_p", "max_tokens", "context_length"),
    *("reasoning", "tool_choice", "images", "api"),
)
_PRICES = ("input_price", "output_price", "cache_read_price", "cache_write_price")
_ONLY_FOR = {"auth": "azure", "api_version": "azure", "region": "bedrock"}
_RANGES: dict[str, tuple[float, float | None]] = {
    "temperature": (0, 2),
    "top_p": (0, 1),
    "max_tokens": (1, None),
    "context_length": (1, None),
    "timeout": (0.001, None),
    "retries": (0, 100),
    **dict.fromkeys(_PRICES, (0, None)),
}


def read_settings(spec: Spec, provider: Provider, model: str) -> ModelSettings:
    """The checked settings in a model's spec. Raises InputError for a bad one."""

    def refuse(problem: str) -> InputError:
        return InputError(f"{spec.name}: {problem}")

    if {"key", "api_key"} & set(spec.settings):
        raise refuse(
            "a key is not a setting, which would be stored with the run. "
            f"Set {provider.key_variables[0]}, or name another variable with key_env=NAME."
        )
    foreign = [key for key, owner in _ONLY_FOR.items() if owner != provider.name]
    arguments = spec.arguments_for(ModelSettings, reserved=foreign)
    if spec.settings.get("reasoning", "").lower() == "none":  # OpenAI's word for it.
        arguments["reasoning"] = "off"
    settings = ModelSettings(**arguments)
    for key, (low, high) in _RANGES.items():
        value = getattr(settings, key)
        if value is not None and (value < low or (high is not None and value > high)):
            bounds = f"at least {low}" if high is None else f"from {low} to {high}"
            raise refuse(f"{key} must be {bounds}, not {spec.settings[key]}")
    if settings.api not in (None, *provider.apis):
        raise refuse(f"api must be {' or '.join(provider.apis)} for {provider.name}")
    names, levels = provider.reasoning_levels
    if matches(names, model) and settings.reasoning not in (None, *levels):
        raise refuse(f"reasoning must be one of {', '.join(levels)} for this model")
    for key in ("temperature", "top_p"):
        if getattr(settings, key) is not None and matches(provider.fixed_sampling_names, model):
            raise refuse(f"{provider.name} takes no {key} for this model. Remove the setting.")
    if settings.reasoning == "off" and matches(ALWAYS_THINKS_NAMES, model):
        raise refuse("this model cannot turn its thinking off. Use reasoning=low.")
    if settings.tool_choice == "required" and matches(NO_FORCED_TOOL_NAMES, model):
        raise refuse("this model cannot be made to call a tool. Remove tool_choice=required.")
    if settings.context_length and (settings.max_tokens or 0) >= settings.context_length:
        raise refuse("max_tokens must be less than context_length, which holds the prompt too")
    if settings.prices is None and any(getattr(settings, key) is not None for key in _PRICES):
        raise refuse("give both input_price and output_price, in dollars per million tokens")
    if settings.key_env and not re.fullmatch(r"[A-Za-z_]\w*", settings.key_env):
        raise refuse("key_env must be the name of an environment variable, not the key itself")
    return settings
