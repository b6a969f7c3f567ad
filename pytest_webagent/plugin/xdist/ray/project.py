"""What the workers on Ray get of this machine: the project's files, and some variables.

Ray keeps shipped files on every node's disk, so no key may be among them.
"""

import json
import os
import re
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from pytest_webagent.core.errors import InputError, setting
from pytest_webagent.core.folders import RUNS
from pytest_webagent.models.providers import PROVIDERS
from pytest_webagent.runner.registry import TASK_FILES

_LARGEST_MIB = 500  # Ray refuses more.
_NEVER = (
    *(".git", ".hg", "__pycache__", "node_modules", ".*_cache", ".hypothesis", ".tox", RUNS),
    *(".env", ".env.*", "*.env", ".envrc", ".auth", ".ssh", ".aws", ".netrc", ".npmrc", ".pypirc"),
    *("*.pem", "*.key", "id_rsa", "id_ecdsa", "id_ed25519"),
)
_SIGNS = (("pyvenv.cfg",), ("conda-meta",), ("run.json", "episodes.jsonl"), ("Local State",))
# A run would pass without these, so .gitignore does not hold them back.
_TESTS = ("conftest.py", "test_*.py", "*_test.py", "*.webagent.*")
_USUAL_VARIABLES = (
    *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD"),
    *(name for each in PROVIDERS.values() for name in (each.url_variable, *each.key_variables)),
    *("ANTHROPIC_*", "OPENAI_*", "WA_*", "VWA_*", "TW_*", "SNOW_*", "PW_EXTRA_HEADERS"),
    *("SHOPPING", "SHOPPING_ADMIN", "REDDIT", "GITLAB", "MAP", "WIKIPEDIA", "HOMEPAGE"),
    *("CLASSIFIEDS", "CLASSIFIEDS_RESET_TOKEN", "FULL_RESET", "MINIWOB_URL"),
)
_AWS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_*REGION")
_NAMED_IN_A_TASK = re.compile(rb"(?<!\$)\$\{([A-Za-z_]\w*)")
_OF_A_MACHINE = ("HOME", "PATH", "PWD", "USER", "SHELL", "TMPDIR", "HOSTNAME", "PYTHONPATH")
_KEY_NAME = re.compile("KEY|TOKEN|SECRET", re.IGNORECASE)
_SHORTEST_KEY = 16


@dataclass
class Shipment:
    """The files and variables for a run's workers."""

    root: Path
    """pytest's root directory."""
    here: Path
    """The folder in which pytest was started."""
    files: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def base(self) -> Path:
        """The folder that a node's copy stands for. Only what is under `root` is in the copy."""
        return Path(os.path.commonpath([self.root, self.here]))

    def add_files(self, left_out: Collection[Path]) -> None:
        """Take the project's files, but for `left_out` and what is ignored, private or made."""
        size = 0
        for path in _walk(self.root, left_out, [], {self.root.resolve()}):
            self.files.append(path)
            if (size := size + path.stat().st_size) > _LARGEST_MIB << 20:
                raise InputError(
                    f"{setting('ray')}: {self.root} holds more than Ray's limit of {_LARGEST_MIB} "
                    f"MiB, as of {path}. List what the tests do not need in .rayignore."
                )

    def add_variables(self, globs: Iterable[str], models: Iterable[Any]) -> None:
        """Take the variables of providers, sites and task files, and those that match `globs`."""
        asked = [each.strip() for glob in globs for each in glob.split(",") if each.strip()]
        for glob in asked:
            if "=" in glob:  # It is not quoted, as it may hold a key.
                raise InputError(f"{setting('ray_env')} takes the names of variables, not values")
            if not any(fnmatchcase(name, glob) for name in os.environ):
                raise InputError(f"{setting('ray_env')}: no variable matches {glob}")
        for model in (each for each in models if hasattr(each, "provider")):
            asked += [model.settings.key_env or "", *_AWS * (model.provider.name == "bedrock")]
        for path in (each for each in self.files if each.name.lower().endswith(TASK_FILES)):
            text = path.read_bytes().replace(b"\0", b"")  # It may be in UTF-16.
            if b"goal" in text:
                names = map(bytes.decode, _NAMED_IN_A_TASK.findall(text))
                asked += (name for name in names if name not in _OF_A_MACHINE)
        wanted = {*_USUAL_VARIABLES, *asked}
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if any(fnmatchcase(name, glob) for glob in wanted)
        }

    def write(self, archive: Path) -> list[str]:
        """Write the files into a zip file, and return the names of the executable ones."""
        keys = {
            name: os.fsencode(value.strip())
            for name, value in self.variables.items()
            if _KEY_NAME.search(name) and len(value.strip()) >= _SHORTEST_KEY
        }
        with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
            # Ray would reuse the folder of an equal archive, with what earlier tests wrote there.
            zipped.writestr(".webagent-run", uuid.uuid4().hex)
            zipped.writestr((self.here / ".webagent-here").relative_to(self.base).as_posix(), "")
            for path in self.files:
                content = path.read_bytes()
                for name in (name for name, key in keys.items() if key in content):
                    raise InputError(
                        f"{setting('ray')}: {path} holds the value of {name}, and would be copied "
                        "to every node. Take the value out, or list the file in .rayignore."
                    )
                zipped.write(path, path.relative_to(self.base))
        executable = (path for path in self.files if path.stat().st_mode & 0o100)
        return [path.relative_to(self.base).as_posix() for path in executable]

    def on_node(self, path: Path, folder: str) -> str:
        """Where a path of this machine is on a node that has its copy in `folder`."""
        return Path(folder, path.relative_to(self.base)).as_posix()

    def arguments(self, words: Sequence[str], folder: str) -> list[str]:
        """pytest's arguments for a node, with each absolute path to shipped files moved there."""

        def moved(found: re.Match[str]) -> str:
            path = Path(os.path.normpath(found[0]))
            is_shipped = any(each.is_relative_to(path) for each in self.files)
            return self.on_node(path, folder) if is_shipped else found[0]

        in_root = re.compile(rf"(?<![^=]){re.escape(str(self.root))}(/[^:,]*)?(?![^:,])")
        return [in_root.sub(moved, word) for word in words]


def _walk(
    folder: Path, left_out: Collection[Path], ignores: list[tuple[Path, Any]], above: set[Path]
) -> Iterator[Path]:
    """Yield a folder's files to ship. `ignores` are the ignore files above it, with their rules."""
    from pathspec import GitIgnoreSpec

    for file in filter(Path.is_file, (folder / ".gitignore", folder / ".rayignore")):
        lines = file.read_text("utf-8-sig", "replace").splitlines()
        try:
            ignores = [*ignores, (file, GitIgnoreSpec.from_lines(lines))]
        except ValueError as error:
            raise InputError(f"{file}: {error}") from None
    for path in sorted(folder.iterdir()):
        real = Path(os.path.realpath(path))
        if real in left_out or _is_named(path, _NEVER) or _is_ignored(path, ignores):
            continue
        if path.is_file() and not _is_storage_state(path):
            yield path
        elif path.is_dir() and not _is_made(path) and real not in above:
            yield from _walk(path, left_out, ignores, above | {real})  # Links may make a circle.


def _is_made(folder: Path) -> bool:
    """Whether a folder is a virtual or conda environment, a run folder or a browser's profile."""
    return any(all((folder / name).exists() for name in sign) for sign in _SIGNS)


def _is_named(path: Path, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(path.name.lower(), glob) for glob in globs)


def _is_ignored(path: Path, ignores: list[tuple[Path, Any]]) -> bool:
    """Whether the nearest rule that matches a path ignores it. .rayignore beats .gitignore."""
    for file, rules in reversed(ignores):
        name = path.relative_to(file.parent).as_posix() + "/" * path.is_dir()
        if (ignored := rules.check_file(name).include) is not None:
            return bool(ignored) and not (file.name == ".gitignore" and _is_named(path, _TESTS))
    return False


def _is_storage_state(path: Path) -> bool:
    """Whether a file holds a browser's cookies and storage as Playwright saves them."""
    with path.open("rb") as file:
        start = file.read(64).replace(b"\0", b"")
    if re.match(rb'[^\w{]*\{\s*"(cookies|origins)"', start):
        with suppress(ValueError, RecursionError):
            return bool(json.loads(path.read_bytes()).keys() <= {"cookies", "origins"})
    return False
