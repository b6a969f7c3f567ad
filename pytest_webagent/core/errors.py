"""The package's exceptions: for bad input, for a failed action, and to end an episode."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from pytest_webagent.core.ending import Ending


class InputError(Exception):
    """The user's settings or files are wrong. The message is shown alone, with no traceback."""


class ActionError(Exception):
    """An action could not be read or carried out. The agent is told, and the episode goes on."""


class EpisodeStop(Exception):
    """Ends the episode with a named ending. A `fatal` one would hit every episode: stop the run."""

    def __init__(self, ending: Ending, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        self.ending = ending
        self.fatal = fatal
        self.attachments: Mapping[str, bytes] = {}
        """Files for the episode's folder, as a Verdict has them."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """A sentence that says `name` is no known `kind` and offers the nearest names."""
    names = sorted(known)
    message = f"unknown {kind} {name!r}."
    if len(names) <= 8:
        nearest = get_close_matches(name.lower(), names, n=1)
        guess = f" Did you mean {nearest[0]}?" if nearest else ""
        return f"{message}{guess} Choose from: {', '.join(names) or '(there are none)'}"
    nearest = get_close_matches(name[:100].lower(), names, n=3, cutoff=0)
    return f"{message} Nearest: {', '.join(nearest)}"


def setting(name: str, value: object = None) -> str:
    """A setting as a message names it. The front end spells it as its own flag or keyword."""
    return f"<setting {name}>" if value is None else f"<setting {name}={value}>"
