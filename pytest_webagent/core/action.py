"""An action with its arguments, checked against the action's definition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pytest_webagent.core.catalog import DEFINITIONS, definition_of
from pytest_webagent.core.errors import ActionError, unknown
from pytest_webagent.core.printable import literal


@dataclass(frozen=True, init=False, repr=False)
class Action:
    """One call of an action: `Action("fill", "12", value="Ada")` prints as `fill('12', 'Ada')`."""

    name: str
    arguments: Mapping[str, Any]

    def __init__(self, name: str, /, *args: object, **kwargs: object) -> None:
        if (definition := definition_of(name)) is None:
            raise ActionError(unknown("action", name, DEFINITIONS))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "arguments", definition.bind(args, kwargs))

    def __repr__(self) -> str:
        """Return the call's one spelling: optional arguments by name, and defaults left out."""
        definition = definition_of(self.name)
        assert definition is not None
        parts = []
        for name, value in self.arguments.items():
            parameter = definition.signature.parameters[name]
            if parameter.default is parameter.empty and parameter.kind != parameter.KEYWORD_ONLY:
                parts.append(literal(value))
            elif value != parameter.default:
                parts.append(f"{name}={literal(value)}")
        return f"{self.name}({', '.join(parts)})"

    def __hash__(self) -> int:
        return hash(repr(self))
