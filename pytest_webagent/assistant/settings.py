"""Every setting of the assistant, defined once: its keyword, flag and variable come from here."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from pytest_webagent.assistant.env_file import load_env_file
from pytest_webagent.core.errors import EpisodeStop, InputError, unknown
from pytest_webagent.core.folders import user_path
from pytest_webagent.core.spec import convert


def _setting(
    default: Any, metavar: str, help: str, *, least: float | None = None, variable: bool = True
) -> Any:
    """With no `metavar` it is a switch."""
    about = {"metavar": metavar, "help": help, "least": least, "variable": variable}
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str | None = _setting(None, "provider/name", "The agent's model.")
    base_url: str | None = _setting(None, "URL", "The address of the model's server.")
    agent: object = _setting("basic", "NAME|module:attr", "The agent. Default: basic.")
    judge_model: str | None = _setting(None, "provider/name", "The model for `judge` checks.")
    actions: str | None = _setting(None, "SUBSET", "The actions allowed. Default: all.")
    max_steps: int | None = _setting(None, "N", "Steps per goal. Default: 30.", least=1)
    timeout: float | None = _setting(
        None, "SECONDS", "The agent's time per goal. Default: 60 per step.", least=0.001
    )
    max_cost: float | None = _setting(
        None, "DOLLARS", "Stop when the model has cost this much.", least=0
    )

    browser: str | None = _setting(
        None, "NAME|PATH", "chrome, chromium, edge, brave, vivaldi or opera, or a program's path."
    )
    cdp: str | None = _setting(None, "URL", "Attach to the running browser at this address.")
    profile: str | None = _setting(None, "NAME|DIR", "Keep logins in this lasting profile.")
    headed: bool | None = _setting(None, "", "Show the window. Default: only with a profile.")
    keep_tabs: bool = _setting(False, "", "Leave the agent's tabs open in an attached browser.")
    cookie_banners: Literal["keep", "dismiss"] = _setting(
        "keep", "keep|dismiss", "Dismiss consent banners, by declining where that is offered."
    )

    approve: tuple[str, ...] = _setting(
        (), "RULE,...", "Approve these rules beforehand, or all.", variable=False
    )
    captcha_wait: float | None = _setting(
        None, "SECONDS", "The wait for a captcha. Default: 300, or 10 with no window.", least=0
    )
    memory: bool = _setting(True, "", "Remember goals and lessons by site. Default: on.")
    memory_file: Path | None = _setting(None, "FILE", "The memory's database.")  # noqa: RUF009
    pace: Literal["instant", "human"] = _setting(
        "instant", "instant|human", "How the pointer moves and keys are typed."
    )
    proxy: str | None = _setting(None, "URL", "Send the browser's traffic through this proxy.")
    stealth: bool = _setting(False, "", "Apply playwright-stealth to the agent's pages.")
    out: Path | None = _setting(  # noqa: RUF009
        None, "DIR", "The run folder. Default: a new one under webagent-runs/.", variable=False
    )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """What is given beats a variable, and a variable beats `.env`. None is not given."""
        load_env_file()
        known = {each.name: each for each in fields(cls)}
        if strays := given.keys() - known.keys():
            raise InputError(unknown("setting", min(strays), known))
        values = {}
        for name, setting in known.items():
            value, source = given.get(name), flag_of(name)
            if value is None and setting.metadata["variable"]:
                source = f"PYTEST_WEBAGENT_{name.upper()}"
                value = os.environ.get(source, "").strip() or None
            if value is not None:
                values[name] = _read(value, setting.type, setting.metadata["least"], source)
        return cls(**values)

    @property
    def visible(self) -> bool:
        """Whether a person can be expected to see the browser."""
        usual = self.profile and has_screen()
        return bool(self.cdp or (usual if self.headed is None else self.headed))


def has_screen() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def reworded(message: str) -> str:
    """The code that is shared with the plugin names pytest's flags, and ours are shorter."""
    return message.replace("--webagent-", "--")


@contextlib.contextmanager
def rewording() -> Iterator[None]:
    try:
        yield
    except (InputError, EpisodeStop) as error:
        raise InputError(reworded(str(error))) from None


def _read(value: Any, kind: Any, least: float | None, source: str) -> Any:
    if kind is object:
        return value
    if kind == tuple[str, ...]:
        return (value,) if isinstance(value, str) else tuple(value)
    if kind == Path | None:
        return user_path(value)
    try:
        read = convert(str(value).strip(), kind)
    except ValueError as error:
        raise InputError(f"{source} {error}") from None
    if least is not None and read is not None and read < least:
        raise InputError(f"{source} must be at least {least:g}, not {value}")
    return read
