"""Build Python source in which every text is a string literal, whatever it holds."""

import math
import re
from collections.abc import Mapping, Sequence

_WIDTH = 92  # A line of 100, at the deepest usual indent.


class Code:
    """A Python expression. Its attributes and calls are expressions too, with literal arguments."""

    def __init__(self, head: str, arguments: Sequence[str] | None = None) -> None:
        """With `arguments`, the expression is a call of `head`."""
        self._head, self._arguments = head, arguments

    def __str__(self) -> str:
        return self._head + ("" if self._arguments is None else f"({', '.join(self._arguments)})")

    def __getattr__(self, name: str) -> "Code":
        return Code(f"{self}.{_checked(name)}")

    def __call__(self, /, *args: object, **kwargs: object) -> "Code":
        named = (_keyword(name, value) for name, value in kwargs.items())
        return Code(str(self), [*map(source_of, args), *named])


def source_of(value: object) -> str:
    """The source of an expression, or of JSON data. Any other value raises TypeError."""
    if isinstance(value, str):
        text = repr(value)
        return f'"{text[1:-1]}"' if '"' not in value else text
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{source_of(k)}: {source_of(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(source_of, value))}]"
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    if is_number or value is None or isinstance(value, Code):
        return str(value)
    raise TypeError(f"{value!r} cannot be written as source")


def statement(code: Code, before: str = "") -> str:
    """The source of a statement that ends with an expression. A long call is broken into lines."""
    head, arguments = code._head, code._arguments
    if len(line := f"{before}{code}") <= _WIDTH or not arguments:
        return line
    if len(joined := f"    {', '.join(arguments)}") > _WIDTH:
        joined = "\n".join(f"    {argument}," for argument in arguments)
    return f"{before}{head}(\n{joined}\n)"


def docstring(text: str) -> str:
    """The source of a docstring that holds a text as one line."""
    line = " ".join(text.split())
    is_plain = line.isprintable() and not re.search(r'\\|"""|"$', line)
    return f'"""{line}"""' if is_plain else source_of(line)


def identifier(text: str) -> str:
    """The ASCII letters and digits of a text, in lower case and joined by underscores."""
    return "_".join(re.findall(r"[a-z0-9]+", text.lower()))[:80]


def _keyword(name: str, value: object) -> str:
    return f"{_checked(name)}={source_of(value)}"


def _checked(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z_]*", name):
        raise AttributeError(name)
    return name
