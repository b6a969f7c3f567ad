"""Take a prompt cache's marks out of a request. They change its price, and never its reply."""

from typing import Any

_OF_REQUEST = (
    *("cache_control", "prompt_cache_key"),
    *("prompt_cache_options", "prompt_cache_retention"),
)
_OF_PART = ("cache_control", "prompt_cache_breakpoint")
_HOLD_PARTS = ("system", "messages", "input", "tools", "content", "output")


def without_cache_marks(content: Any) -> Any:
    """A request's body as it would be with no marks. Tool schemas and arguments stay whole."""
    return _without(content, _OF_REQUEST) if isinstance(content, dict) else content


def _without(holder: dict[str, Any], marks: tuple[str, ...]) -> dict[str, Any]:
    return {
        name: _parts(value) if name in _HOLD_PARTS and isinstance(value, list) else value
        for name, value in holder.items()
        if name not in marks
    }


def _parts(parts: list[Any]) -> Any:
    """Parts with no marks. A lone text becomes a string, as a string cannot hold a mark."""
    parts = [_without(part, _OF_PART) if isinstance(part, dict) else part for part in parts]
    match parts:
        case [{"type": "text" | "input_text", "text": str(text), **rest}] if not rest:
            return text
    return parts
