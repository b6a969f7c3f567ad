"""An episode that notes which of its attributes a user's code reads."""

from dataclasses import fields
from typing import Any

from pytest_webagent.core.episode import Episode


def watch(episode: Episode) -> tuple[Episode, set[str]]:
    """Return a copy of the episode, and the set that collects the names read from that copy."""
    copy = _WatchedEpisode(**{each.name: getattr(episode, each.name) for each in fields(episode)})
    read: set[str] = set()
    object.__setattr__(copy, "_read", read)
    return copy, read


class _WatchedEpisode(Episode):
    """An episode that adds the name of each attribute that is read to its `_read` set."""

    def __getattribute__(self, name: str) -> Any:
        # One that `dataclasses.replace` made is not watched.
        super().__getattribute__("__dict__").get("_read", set()).add(name)
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        """Print the episode without counting that as a read, because printing checks nothing."""
        return repr(Episode(**{each.name: vars(self)[each.name] for each in fields(Episode)}))
