"""Work out from a user's class, function or object how to make an agent for each episode."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from pytest_webagent.core.actions import ActionSet
from pytest_webagent.core.agent import Driving
from pytest_webagent.core.episode import Limits
from pytest_webagent.core.errors import InputError, setting, unknown
from pytest_webagent.core.model import Model
from pytest_webagent.core.spec import Spec, settings_of

_DECLARABLE_LIMITS = ("max_steps", "actions", "multi_action")
_MOST_NAMED = 8  # Of more, `unknown` gives only the nearest.


@dataclass(frozen=True)
class AgentKind:
    """A named agent with its settings, from which each episode gets a fresh agent."""

    name: str
    """The agent's name and settings, so that each variant has its own results and cassettes."""
    source: Any
    """What the user named: a class, a factory, an agent, or a bare `act` or `run` function."""
    arguments: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, source: object, spec: Spec) -> "AgentKind":
        """Check that `source` is an agent, and convert the spec's settings to its arguments."""
        kind = cls(spec.name, source)
        if kind._method is None and (inspect.isclass(source) or not callable(source)):
            raise InputError(
                f"{spec.name} is not an agent: it has no method `act(observation)` "
                "or `async def run(task, page)`"
            )
        if kind.driving and not kind.is_async:
            raise InputError(f"{spec.name} drives the page, so its `run` must be an `async def`")
        known = [name for name in kind._parameters if name != "model"]
        for key in spec.settings:
            if key not in known and len(known) > _MOST_NAMED:
                message = unknown("setting", key, known)
                raise InputError(f"{spec.name}: {message}. Choose from: {', '.join(sorted(known))}")
        arguments = spec.arguments_for(kind._constructor or (lambda: None), reserved=["model"])
        for name, parameter in kind._parameters.items():
            if parameter.default is parameter.empty and name not in ("model", *arguments):
                raise InputError(f"the agent {spec.name} needs the setting {name}=...")
        shown = {k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in arguments.items()}
        return cls(str(Spec(spec.name, shown)), source, arguments)

    @cached_property
    def _constructor(self) -> Callable[..., object] | None:
        """The callable that makes the agent, or None if the source is an agent already."""
        source: Callable[..., object] = self.source
        if inspect.isclass(source):
            return source
        return None if self._method else source

    @cached_property
    def _method(self) -> tuple[str, Callable[..., object]] | None:
        """The name and function of the agent's `act` or `run`. None if the source is a factory."""
        source = self.source
        for name in ("act", "run"):
            if callable(method := getattr(source, name, None)):
                return name, method
        if callable(source) and not inspect.isclass(source):
            names = set(settings_of(source))
            if names & {"observation", "obs"}:
                return "act", source
            if names >= {"task", "page"}:
                return "run", source
        return None

    @property
    def driving(self) -> Driving:
        """How a self-driving agent reaches the browser. None for an agent that has `act`."""
        if self._method is None or self._method[0] == "act":
            return None
        return "cdp" if "cdp_url" in inspect.signature(self._method[1]).parameters else "page"

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return settings_of(self._constructor) if self._constructor else {}

    @property
    def takes_model(self) -> bool:
        """Whether the agent may use a model. An agent that is already made may hold one."""
        return "model" in self._parameters or self._constructor is None

    @property
    def needs_model(self) -> bool:
        parameter = self._parameters.get("model")
        return parameter is not None and parameter.default is parameter.empty

    @property
    def is_async(self) -> bool:
        return inspect.iscoroutinefunction(self._method[1] if self._method else self.source)

    @property
    def scripted(self) -> bool:
        """Whether the agent follows known solutions, so that its score is not a model's."""
        return getattr(self.source, "scripted", False) is True

    @property
    def limits(self) -> dict[str, Any]:
        """The step and action limits that the agent declares, validated."""
        declared = getattr(self.source, "limits", None)
        if inspect.isclass(self.source) and inspect.ismethod(declared):
            declared = declared(**self.arguments)
        if not isinstance(declared, Mapping):
            return {}
        defaults = {each.name: each.default for each in fields(Limits)}
        for key, value in declared.items():
            if key not in _DECLARABLE_LIMITS:
                raise InputError(f"{self.name}: {unknown('limit', key, _DECLARABLE_LIMITS)}")
            if type(value) is not type(defaults[key]):
                raise InputError(f"{self.name}: the limit {key} must be like {defaults[key]!r}")
        return dict(declared)

    def check(self, model: Model | None) -> None:
        """Raise an InputError before the run if the agent cannot work with this model."""
        if self.needs_model and model is None:
            raise InputError(
                f"the agent {self.name} needs a model: add {setting('model', 'provider/name')}"
            )
        ActionSet(self.limits.get("actions", "all"))
        check = getattr(self.source, "check_settings", None)
        if check and inspect.isclass(self.source):
            check(model, **self.arguments)

    def make(self, model: Model | None) -> object:
        """Make the agent for one episode."""
        if self._constructor is None:
            assert self._method is not None
            name, method = self._method
            return SimpleNamespace(**{name: method}) if method is self.source else self.source
        given = {"model": model} if "model" in self._parameters and model is not None else {}
        return self._constructor(**given, **self.arguments)
