"""The `returns=` of `webagent.run`: tell the agent a type's shape, and read its answer as one."""

import json
import re
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from pytest_webagent.core.errors import InputError
from pytest_webagent.results.wording import one_line

_INSTRUCTIONS = "\n\nGive your final answer as JSON and nothing else. It must fit this schema: "
_MODULES_OF_HINTS = ("types", "typing", "typing_extensions")
_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


class ReturnType:
    """The type that a test wants the agent's answer in."""

    def __init__(self, returns: Any) -> None:
        self._name = returns.__name__ if isinstance(returns, type) else repr(returns)
        try:
            if not (isinstance(returns, type) or type(returns).__module__ in _MODULES_OF_HINTS):
                raise TypeError("this is a value")  # pydantic would take some for their types.
            self._adapter: TypeAdapter[Any] = TypeAdapter(returns)
            schema = json.dumps(self._adapter.json_schema(), ensure_ascii=False)
        except (PydanticUserError, NameError, TypeError, SyntaxError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"returns must be a type that pydantic reads from JSON, not {self._name}: {cause}"
            ) from None
        self.instructions = _INSTRUCTIONS + schema

    def read(self, answer: str | None) -> Any:
        """Return the value in an answer, or raise ValueError to say why it holds none."""
        text = (answer or "").strip()
        if not (text := fenced[1] if (fenced := _FENCED.fullmatch(text)) else text):
            raise ValueError(f"the agent gave no answer, and the test wants a {self._name}")
        try:
            return self._adapter.validate_json(text)
        except ValidationError as error:
            faults = error.errors()
        # A text, a date or a choice may come without its quotation marks. `null` is no text.
        if text != "null":
            try:
                return self._adapter.validate_json(json.dumps(text))
            except ValidationError:
                pass
        lines = [f"{'.'.join(map(str, f['loc'])) or 'answer'}: {f['msg']}" for f in faults]
        head = f"the agent's answer is not a valid {self._name}: {one_line(text)}"
        raise ValueError("\n".join([head, *map(one_line, lines[:10])]))
