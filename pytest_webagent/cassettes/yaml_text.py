"""YAML that reads well in review, and a loader that is safe on any file."""

import json
import re
from functools import lru_cache
from typing import Any

import yaml
from yaml.emitter import ScalarAnalysis

MAX_DEPTH = 100
MAX_VALUES = 2_000_000
_LONG = 1000
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NEEDS_ESCAPE = re.compile(
    r"[^\t\n\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]|[\u2028\u2029\ufeff]"
)
_ESCAPED_IN_QUOTES = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
"""What YAML must have escaped and JSON need not."""


class _Dumper(yaml.SafeDumper):
    """A YAML dumper that writes text of several lines as a block, even with a tab or final space.

    Long text is written whole, because PyYAML spends microseconds on each character.
    """

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> Any:
        if _is_block(scalar):
            return ScalarAnalysis(scalar, False, True, False, False, False, True, True)
        if len(scalar) > _LONG:
            return ScalarAnalysis(scalar, False, True, False, False, False, True, False)
        return super().analyze_scalar(scalar)

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        quoted = json.dumps(text, ensure_ascii=False)
        self.write_indicator(_ESCAPED_IN_QUOTES.sub(lambda c: f"\\u{ord(c[0]):04x}", quoted), True)

    def write_literal(self, text: str) -> None:
        hints: str = self.determine_block_hints(text)
        if text.startswith("\t"):  # libyaml cannot infer the indentation then.
            hints = f"{self.best_indent}{hints}"
        self.write_indicator(f"|{hints}", True)
        self.write_line_break()
        indent = " " * (self.indent or 0)
        lines = text.removesuffix("\n").split("\n")
        self.stream.write("".join(f"{indent}{line}\n" if line else "\n" for line in lines))

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if _is_block(data) else '"' if _NEEDS_ESCAPE.search(data) else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


@lru_cache(maxsize=64)  # The dumper asks three times about each text.
def _is_block(text: str) -> bool:
    return ("\n" in text or len(text) > _LONG) and not _NEEDS_ESCAPE.search(text)


def dump(data: Any) -> str:
    """Data as YAML, with keys in their own order and no line folded."""
    text: str = yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)
    return text


def load(text: bytes) -> Any:
    """Parse YAML that holds plain data of a bounded size. Raises ValueError with the cause."""
    try:
        depth = 0
        for count, event in enumerate(yaml.parse(text, Loader=_Loader)):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent):
                raise ValueError("it uses YAML aliases")
            if getattr(event, "tag", None) not in {None, "!", "tag:yaml.org,2002:binary"}:
                raise ValueError("it uses YAML tags")
            if depth > MAX_DEPTH:
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            if count > MAX_VALUES:
                raise ValueError(f"it has more than {MAX_VALUES:,} values")
        return yaml.load(text, Loader=_Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"it is cut short or is not valid YAML{where}") from None
