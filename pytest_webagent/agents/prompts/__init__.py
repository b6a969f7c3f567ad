"""The prompt texts of the built-in agents, which are files in this folder."""

from functools import cache
from importlib.resources import files


@cache
def prompt(name: str) -> str:
    """Read a prompt file. Line ends are normalised, so a cassette replays on Windows too."""
    return files(__name__).joinpath(f"{name}.txt").read_text(encoding="utf-8").strip()


@cache
def passages(name: str) -> dict[str, str]:
    """Read a prompt file of several texts, each under a line `## name`, into a dict."""
    sections = (part.partition("\n") for part in f"\n{prompt(name)}".split("\n## ")[1:])
    return {title: text.strip() for title, _, text in sections}
