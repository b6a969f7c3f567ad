"""Make a text fit to be remembered: one short line, with no secret in it."""

from collections.abc import Iterable, Iterator

from pytest_webagent.core.episode import Episode
from pytest_webagent.core.observation import Element
from pytest_webagent.core.portable import without_ports
from pytest_webagent.core.printable import printable
from pytest_webagent.redaction.prose import ProseMask, names_secret

_LONGEST_READ = 20_000


class Redaction:
    """Turns an episode's texts into short lines that are safe to remember."""

    def __init__(self, episode: Episode, secrets: Iterable[str] = ()) -> None:
        self._mask = ProseMask(_flat(episode.goal), secrets, _typed_secrets(episode))

    def line(self, text: str, longest: int) -> str:
        """Return a text as one printable line of at most `longest` characters, with no secret."""
        text = printable(without_ports(self._mask.hide(_flat(text))), keep="")
        return text if len(text) <= longest else f"{text[: longest - 1]}…"


def _flat(text: str) -> str:
    return " ".join(text[:_LONGEST_READ].split())


def _typed_secrets(episode: Episode) -> Iterator[str]:
    """Yield what the agent typed, or may have typed, into fields that ask for a secret."""
    for step in episode.steps:
        fields = {each.id for each in step.observation.elements if _is_sensitive(each)}
        for action in step.actions if fields else ():
            if action.name == "fill" and action.arguments["bid"] in fields:
                yield action.arguments["value"]
            elif action.name.startswith("keyboard_") and "text" in action.arguments:
                yield action.arguments["text"]  # The focus may have been on any field.


def _is_sensitive(element: Element) -> bool:
    """Whether an element is a password field, or a field whose label asks for a secret."""
    label = f"{element.name} {element.properties.get('placeholder', '')}"
    named = element.role in ("textbox", "spinbutton") and names_secret(label)
    return bool(named) or element.properties.get("type") == "password"
