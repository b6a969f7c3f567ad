"""How a setting becomes a flag, an ini key and a variable, and how its value is read."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

T = TypeVar("T")
_NAMED_SETTING = re.compile(r"<setting (\w+)(=[^<>]*)?>")  # As `core.errors.setting` writes it.
_SAME: Any = object()


class FrontEnd(Enum):
    """Where a user gives settings: to pytest, or to `webagent run`, `chat` and `mcp`."""

    PYTEST = "--webagent-"
    COMMAND = "--"

    def flag(self, name: str) -> str:
        """The command-line flag of the setting with this name."""
        return self.value + name.replace("_", "-")

    def spell(self, message: str) -> str:
        """The message with each setting that it names written as this front end's flag."""
        return _NAMED_SETTING.sub(lambda found: self.flag(found[1]) + (found[2] or ""), message)


class Setting(Generic[T]):
    """The definition of one setting. As an attribute of `Settings`, it gives the setting's value.

    `kind` is an annotation that `core.spec.convert` reads. A setting with no `metavar` is a switch,
    and one whose default is a tuple can be repeated. `only` keeps it to one front end. One that
    `shapes_episode` must be the same to run an episode again. `webagent run` has its own
    `command_default`, and takes no variable for a setting that is `explicit`.
    """

    def __init__(
        self,
        kind: Any,
        default: T,
        metavar: str,
        help: str,
        *,
        least: float | None = None,
        most: float | None = None,
        only: FrontEnd | None = None,
        shapes_episode: bool = True,
        command_default: T = _SAME,
        explicit: bool = False,
    ) -> None:
        self.kind, self.default, self.metavar, self.help = kind, default, metavar, help
        self.least, self.most, self.only = least, most, only
        self.shapes_episode, self.explicit = shapes_episode, explicit
        self.command_default = default if command_default is _SAME else command_default
        self.repeatable = isinstance(default, tuple)

    def __set_name__(self, owner: type[SettingValues], name: str) -> None:
        self.name, self.ini_key = name, f"webagent_{name}"
        self.variable = f"PYTEST_WEBAGENT_{name.upper()}"
        owner.DEFINITIONS[name] = self

    def __get__(self, settings: SettingValues, owner: type) -> T:
        value: T = settings.values.get(self.name, self.default_in(settings.front_end))
        return value

    def default_in(self, front_end: FrontEnd) -> T:
        return self.command_default if front_end is FrontEnd.COMMAND else self.default

    def read(self, given: object, source: str, base: Path) -> Any:
        """The value that `given` stands for. An error names `source`, and paths start at `base`."""
        # pytest imports this module at every start, and most runs give no setting.
        from pytest_webagent.core.errors import InputError
        from pytest_webagent.core.folders import user_path
        from pytest_webagent.core.spec import convert

        if self.repeatable:
            items = list(given) if isinstance(given, list | tuple | set) else [given]
            return tuple(item for place, item in enumerate(items) if item not in items[:place])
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


class Percentage(Setting[float | None]):
    """A floor of the gate, from 0 to 100. A value that could be a share of 1 needs its sign."""

    def __init__(self, help: str) -> None:
        gate: dict[str, Any] = {"only": FrontEnd.PYTEST, "shapes_episode": False}
        super().__init__(float, None, "PERCENT", help, least=0, most=100, **gate)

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


class SettingValues:
    """The values that a user gave to one front end. `Settings` adds the definitions to it."""

    DEFINITIONS: ClassVar[dict[str, Setting[Any]]] = {}

    def __init__(
        self, values: Mapping[str, Any] | None = None, front_end: FrontEnd = FrontEnd.PYTEST
    ) -> None:
        self.values, self.front_end = dict(values or {}), front_end

    @classmethod
    def offered_by(cls, front_end: FrontEnd) -> list[Setting[Any]]:
        """The settings that a user can give to a front end."""
        return [each for each in cls.DEFINITIONS.values() if each.only in (None, front_end)]

    @classmethod
    def read(cls, front_end: FrontEnd, given: Mapping[str, object], here: Path) -> Self:
        """Read the `given` flags and, for each that is None or left out, its variable."""
        values = {}
        for setting in cls.offered_by(front_end):
            name, variable = setting.name, os.environ.get(setting.variable, "").strip()
            if given.get(name) is not None:
                values[name] = setting.read(given[name], front_end.flag(name), here)
            elif variable and not (setting.explicit and front_end is FrontEnd.COMMAND):
                listed = [part for part in re.split("[;\n]", variable) if part.strip()]
                text = listed if setting.repeatable else variable
                values[name] = setting.read(text, setting.variable, here)
        return cls(values, front_end)

    def replaced(self, **values: object) -> Self:
        """A copy in which these settings have other values."""
        return type(self)(self.values | values, self.front_end)

    def as_texts(self, relative_to: Path) -> dict[str, list[str]]:
        """Each given value as a user would write it. A switch that is off as usual has no text."""
        texts = {}
        for name, value in self.values.items():
            setting = self.DEFINITIONS[name]
            is_unset = not (setting.metavar or value or setting.default_in(self.front_end))
            items = () if is_unset else value if setting.repeatable else [value]
            texts[name] = [setting.write(item, relative_to) for item in items]
        return texts

    def as_flags(self, relative_to: Path) -> dict[str, list[str]]:
        """The arguments that give pytest each of these values."""
        return {
            name: [
                FrontEnd.PYTEST.flag(name) + (f"={text}" if self.DEFINITIONS[name].metavar else "")
                for text in texts
            ]
            for name, texts in self.as_texts(relative_to).items()
        }
