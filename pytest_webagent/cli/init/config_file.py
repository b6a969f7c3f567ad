"""Find the file that pytest reads a project's settings from, and add settings to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import tomlkit
from iniconfig import IniConfig, ParseError
from tomlkit.exceptions import TOMLKitError

from pytest_webagent.core.errors import InputError

# In pytest's order, each with the sections that can hold its settings.
_SECTIONS = {
    "pytest.toml": ["pytest"],
    ".pytest.toml": ["pytest"],
    "pytest.ini": ["pytest"],
    ".pytest.ini": ["pytest"],
    "pyproject.toml": ["tool.pytest.ini_options", "tool.pytest"],
    "tox.ini": ["pytest"],
    "setup.cfg": ["tool:pytest"],
}


@dataclass(frozen=True)
class ConfigFile:
    """A file of pytest's settings, which need not exist yet."""

    path: Path
    text: str
    section: str
    values: Mapping[str, Any]
    has_section: bool

    @classmethod
    def of(cls, folder: Path) -> Self:
        """The file that pytest uses in a folder. A new one there would hide it from pytest."""
        for path in (each / name for each in (folder, *folder.parents) for name in _SECTIONS):
            if path.is_file() and ((file := cls._read(path)).has_section or "pytest" in path.stem):
                return file
        shared = folder / "pyproject.toml"
        return cls._read(shared if shared.is_file() else folder / "pytest.ini")

    @classmethod
    def _read(cls, path: Path) -> Self:
        try:
            text = path.read_bytes().decode() if path.exists() else ""
            for section in _SECTIONS[path.name]:
                values = _section_in(path, text, section)
                # To pytest, an empty [tool.pytest] is none.
                if values or (values is not None and section != "tool.pytest"):
                    return cls(path, text, section, values, has_section=True)
        except (UnicodeDecodeError, TOMLKitError, ParseError) as error:
            raise InputError(f"{path} cannot be read, so nothing was written: {error}") from None
        return cls(path, text, _SECTIONS[path.name][0], {}, has_section=False)

    def text_with(self, settings: Mapping[str, str]) -> str:
        """The file's text with these settings added, and all else as it was."""
        is_crlf = 0 < self.text.count("\r\n") == self.text.count("\n")
        text = self.text.replace("\r\n", "\n") if is_crlf else self.text
        if self.path.suffix == ".toml":
            table: Any = (document := tomlkit.parse(text))
            for name in self.section.split("."):
                table = table.setdefault(name, {})
            table.update(settings)
            text = tomlkit.dumps(document)
        else:
            if text and not text.endswith("\n"):
                text += "\n"
            if not self.has_section:
                text += "\n" * bool(text) + f"[{self.section}]\n"
            lines = text.splitlines(keepends=True)
            header = _ini(self.path, text).lineof(self.section) or 0
            lines[header:header] = (f"{key} = {value}\n" for key, value in settings.items())
            text = "".join(lines)
        return text.replace("\n", "\r\n") if is_crlf else text


def _section_in(path: Path, text: str, section: str) -> Mapping[str, Any] | None:
    """The values in a section of a TOML or INI text, or None if it has no such section."""
    if path.suffix != ".toml":
        return _ini(path, text).sections.get(section)
    table: Any = tomlkit.parse(text).unwrap()
    for name in section.split("."):
        table = table.get(name) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else None


def _ini(path: Path, text: str) -> IniConfig:
    return IniConfig(path, text.removeprefix("\ufeff"))
