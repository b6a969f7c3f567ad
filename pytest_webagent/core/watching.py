"""Copies of frozen records that note which of their attributes are read."""

from dataclasses import fields
from typing import Any, Self


class Watched:
    """A base, beside a dataclass, that notes the name of each attribute that is read."""

    @classmethod
    def copy_of(cls, record: Any) -> tuple[Self, set[str]]:
        """Return a copy of a record, and the set that collects the names read from that copy."""
        copy = cls(**{each.name: getattr(record, each.name) for each in fields(record)})
        read: set[str] = set()
        object.__setattr__(copy, "_read", read)
        return copy, read

    def __getattribute__(self, name: str) -> Any:
        # One that `dataclasses.replace` made is not watched.
        super().__getattribute__("__dict__").get("_read", set()).add(name)
        return super().__getattribute__(name)
