"""`NAME,key=value,...`: the one grammar for a benchmark, agent or model and its settings."""

import inspect
import math
import re
import types
import typing
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from pytest_webagent.core.errors import InputError, unknown

_NEXT_SETTING = re.compile(r",\s*(?=[A-Za-z_][\w-]*\s*=)")
_BOOLEANS = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)


@dataclass(frozen=True)
class Spec:
    """A parsed `NAME,key=value,...`: the name of a benchmark, agent or model, and its settings."""

    name: str
    settings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Parse a spec. A comma starts a setting only before `key=`, so `tasks=a,b` is a list."""
        name, *pairs = (part.strip() for part in _NEXT_SETTING.split(text))
        if not name or "," in name:
            raise InputError(f"{text!r} is not of the form NAME or NAME,key=value,...")
        settings: dict[str, str] = {}
        for pair in pairs:
            key, _, value = pair.partition("=")
            key = key.strip().lower().replace("-", "_")
            if key in settings:
                raise InputError(f"{name}: the setting {key!r} is given twice")
            settings[key] = value.strip()
        return cls(name, settings)

    def __str__(self) -> str:
        return ",".join([self.name, *(f"{k}={v}" for k, v in sorted(self.settings.items()))])

    def arguments_for(
        self, target: Callable[..., object], *, reserved: Collection[str] = ()
    ) -> dict[str, Any]:
        """Return the settings as keyword arguments of `target`, converted by its annotations."""
        known = {k: v for k, v in settings_of(target).items() if k not in reserved}
        arguments = {}
        for key, text in self.settings.items():
            if key not in known:
                raise InputError(f"{self.name}: {unknown('setting', key, known)}")
            try:
                arguments[key] = convert(text, known[key].annotation)
            except ValueError as error:
                raise InputError(f"{self.name}: {key} {error}") from None
        return arguments


def settings_of(target: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """Return a callable's named parameters. One with no annotation takes its default's type."""
    try:
        signature = inspect.signature(target, eval_str=True)
    except NameError:  # An annotation imported under TYPE_CHECKING.
        signature = inspect.signature(target)
    return {
        name: p
        if p.annotation is not p.empty and not isinstance(p.annotation, str)
        else p.replace(annotation=type(p.default) if type(p.default) in (bool, int, float) else str)
        for name, p in signature.parameters.items()
        if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }


def convert(text: str, kind: Any) -> Any:
    """Read `text` as a value of the annotation `kind`. The ValueError says what it must be."""
    origin, members = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        if type(None) in members and text.lower() in ("none", "null", ""):
            return None
        return convert(text, next(member for member in members if member is not type(None)))
    if origin is Literal:
        for member in members:
            if str(member).lower() == text.lower():
                return member
        raise ValueError(f"must be one of {', '.join(map(str, members))}, not {text!r}")
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise ValueError(f"must be true or false (or on, off), not {text!r}")
        return _BOOLEANS[text.lower()]
    if kind in (int, float):
        try:
            if math.isfinite(number := kind(text)):
                return number
        except (ValueError, OverflowError):
            pass
        raise ValueError(f"must be a {'whole ' if kind is int else ''}number, not {text!r}")
    return text
