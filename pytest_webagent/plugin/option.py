"""How an option becomes a flag, an ini key and a variable, and how its value is read."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import pytest

T = TypeVar("T")


class Option(Generic[T]):
    """`kind` is an annotation that `core.spec.convert` reads. With no `metavar` it is a switch."""

    def __init__(
        self,
        kind: Any,
        default: T,
        metavar: str,
        help: str,
        *,
        least: float | None = None,
        most: float | None = None,
        shapes_episode: bool = True,
    ) -> None:
        """An option that `shapes_episode` is part of the command that runs an episode again."""
        self.kind, self.default, self.metavar, self.help = kind, default, metavar, help
        self.least, self.most, self.shapes_episode = least, most, shapes_episode
        self.repeatable = isinstance(default, tuple)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name, self.key = name, f"webagent_{name}"
        self.flag, self.variable = f"--{self.key.replace('_', '-')}", f"PYTEST_{self.key.upper()}"
        OPTIONS[name] = self

    def __get__(self, settings: OptionValues, owner: type) -> T:
        value: T = settings.values.get(self.name, self.default)
        return value

    def read(self, given: object, source: str, base: Path) -> Any:
        from pytest_webagent.core.errors import InputError
        from pytest_webagent.core.folders import user_path
        from pytest_webagent.core.spec import convert

        if self.repeatable:
            items = given if isinstance(given, list | tuple) else [given]
            return tuple(dict.fromkeys(items))
        if self.kind is Path:
            return base / user_path(str(given))
        if self.kind is object:
            return given
        try:
            value = convert(str(given).strip(), self.kind)
        except ValueError as error:
            raise InputError(f"{source} {error}") from None
        if self.least is not None and value < self.least:
            raise InputError(f"{source} must be at least {self.least:g}, not {given}")
        if self.most is not None and value > self.most:
            raise InputError(f"{source} must be at most {self.most:g}, not {given}")
        return value

    def write(self, value: object, relative_to: Path) -> str:
        """The text that `read` turns into `value`."""
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, Path) and value.is_relative_to(relative_to):
            return value.relative_to(relative_to).as_posix()
        return f"{value:.15g}" if isinstance(value, float) else str(value)


class Percentage(Option[float | None]):
    """An option from 0 to 100. A value that could also be a share of 1 needs its percent sign."""

    def __init__(self, help: str) -> None:
        super().__init__(float, None, "PERCENT", help, least=0, most=100, shapes_episode=False)

    def read(self, given: object, source: str, base: Path) -> Any:
        from pytest_webagent.core.errors import InputError

        text = str(given).strip()
        value = super().read(text.removesuffix("%"), source, base)
        if 0 < value <= 1 and not text.endswith("%"):
            raise InputError(
                f"{source} is a percentage, so {text} is ambiguous. Write {value * 100:.10g} for "
                f"{value * 100:.10g}%, or {value:.10g}% if you mean that."
            )
        return value

    def write(self, value: object, relative_to: Path) -> str:
        text = super().write(value, relative_to)
        return f"{text}%" if 0 < float(text) <= 1 else text


OPTIONS: dict[str, Option[Any]] = {}


class OptionValues:
    """A marker beats a flag, a flag beats a variable, and a variable beats the ini file."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.values = dict(values)
        """Only those that were given."""

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        here = config.invocation_params.dir
        ini_folder = config.inipath.parent if config.inipath else here
        values = {}
        for name, option in OPTIONS.items():
            variable = os.environ.get(option.variable, "").strip()
            listed = [part for part in variable.replace("\n", ";").split(";") if part.strip()]
            if (flag := config.getoption(option.key)) is not None:
                values[name] = option.read(flag, option.flag, here)
            elif variable:
                given = listed if option.repeatable else variable
                values[name] = option.read(given, option.variable, here)
            elif (ini := config.getini(option.key)) not in (None, "", []):
                values[name] = option.read(ini, option.key, ini_folder)
        return cls(values)

    def overridden(self, given: Mapping[str, object], source: str, base: Path) -> Self:
        read = {
            name: OPTIONS[name].read(value, f"{source}: {name}", base)
            for name, value in given.items()
            if value is not None
        }
        return type(self)(self.values | read)

    def as_flags(self, relative_to: Path) -> dict[str, list[str]]:
        """The command-line arguments that give each of these values."""
        flags = {}
        for name, value in self.values.items():
            option = OPTIONS[name]
            if not option.metavar:
                flags[name] = [option.flag] if value else []
            else:
                items = value if option.repeatable else [value]
                flags[name] = [f"{option.flag}={option.write(item, relative_to)}" for item in items]
        return flags


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("webagent", "web agents")
    for option in OPTIONS.values():
        help = option.help.replace("%", "%%")
        if option.metavar:
            action = "append" if option.repeatable else "store"
            group.addoption(option.flag, action=action, metavar=option.metavar, help=help)
        else:
            group.addoption(option.flag, action="store_true", default=None, help=help)
        kind: Any = "linelist" if option.repeatable else str | bool | int | float
        parser.addini(option.key, f"Default for {option.flag}", kind, default=None)
