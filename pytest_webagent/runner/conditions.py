"""The settings that change an episode's score and are not among its limits."""

from inspect import Parameter
from typing import Any
from urllib.parse import urlsplit

from pytest_webagent.core.spec import convert, settings_of
from pytest_webagent.runner.cases import Case
from pytest_webagent.settings import Settings

# A benchmark's other settings say where its data, sites and interpreter are on this machine.
_BENCHMARK_SETTINGS = ("aliases", "hint", "na_hint", "pass_mark", "tree")


def conditions_of(settings: Settings, case: Case | None, judge: str | None) -> dict[str, Any]:
    """An episode's conditions, for its record. They hold no secret and nothing local."""
    given = case.spec.settings if case else {}
    rules = {rule.strip().lower() for text in settings.approve for rule in text.split(",")}
    conditions: dict[str, Any] = {
        "approvals": settings.asks_approval,
        "approve": ",".join(sorted(filter(None, rules))) or None,
        "captchas": settings.captcha_wait is not None,
        "cookie_banners": settings.cookie_banners,
        "memory": settings.memory,
        "pace": settings.pace,
        "start_url": _portable(given.get("start_url", settings.start_url)),
        "stealth": settings.stealth,
    }
    if judge:  # Left out, it is unknown: a replay takes it from each cassette.
        conditions["judge"] = judge
    for name, setting in _settings_of(case).items():
        if name in _BENCHMARK_SETTINGS and setting.annotation in (bool, int, float):
            if name in given:
                conditions[name] = convert(given[name], setting.annotation)
            elif isinstance(setting.default, int | float):
                conditions[name] = setting.default
    return conditions


def _settings_of(case: Case | None) -> dict[str, Parameter]:
    try:
        return settings_of(type(case.source)) if case else {}
    except ValueError:  # A function made the benchmark, of a class that has no signature.
        return {}


def _portable(url: str | None) -> str | None:
    """The address without its credentials, port, query and fragment."""
    if not url:
        return None
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return f"{parts.scheme}://{parts.hostname}{parts.path.rstrip('/')}"
