"""Choose an episode's guards, proxy and stealth from the settings. Each is off unless asked for."""

from pytest_webagent.core.guard import Guard
from pytest_webagent.core.instrument import Instrument
from pytest_webagent.plugin.options import Settings


def guards_for(settings: Settings, seed: int | None = None) -> list[Guard]:
    guards: list[Guard] = []
    if settings.captcha_wait is not None:
        from pytest_webagent.guards.captchas import Captchas

        guards.append(Captchas(settings.captcha_wait))
    if settings.approvals or settings.approve:
        from pytest_webagent.guards.approvals import Approvals

        guards.append(Approvals(settings.approve))
    if settings.pace == "human":
        from pytest_webagent.guards.pace import HumanPace

        guards.append(HumanPace(seed or 0))
    return guards


def network_for(settings: Settings) -> list[Instrument]:
    if not (settings.proxy or settings.stealth):
        return []
    from pytest_webagent.guards.network import Proxy, Stealth

    proxy = [Proxy(settings.proxy)] if settings.proxy else []
    return [*proxy, *([Stealth()] if settings.stealth else [])]
