"""Turn a run's passed episodes into a folder of pytest-playwright tests."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.text import without_ports
from pytest_webagent.results.analysis import StoredRun
from pytest_webagent.results.export.playwright_function import NotExportable, PlaywrightTest
from pytest_webagent.results.export.source import docstring, identifier
from pytest_webagent.results.record import Record

_LONGEST_IMPORTS = 70
_IMPORTS = {
    "os.environ[": "import os\n",
    "HERE / ": "from pathlib import Path\n",
    "quote_plus(": "from urllib.parse import quote_plus\n",
}


@dataclass
class PlaywrightSuite:
    """The tests for some of a run's episodes, and why the others have none."""

    out: Path
    refused: dict[str, str] = field(default_factory=dict)
    """What stands in the way of each episode that has no test, by its id."""
    variables: set[str] = field(default_factory=set)
    sites: dict[str, str] = field(default_factory=dict)
    """For each test file, the address of the site that its episodes ran on."""
    _tests: dict[str, dict[str, tuple[PlaywrightTest, str]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    _uploads: dict[str, bytes] = field(default_factory=dict)

    def __len__(self) -> int:
        return sum(map(len, self._tests.values()))

    def add(self, run: StoredRun, record: Record) -> None:
        """Make a test of a passed episode, or note in `refused` why there can be none."""
        try:
            trace = run.trace(record) or {}
            if not (script := trace.get("script")):
                raise NotExportable("its trace is missing or holds no locators. Run it again")
            if script["obstacles"]:
                raise NotExportable("; ".join(script["obstacles"]))
            test, site = PlaywrightTest(script, self.out), without_ports(script["site"])
            for place, path in test.uploads.items():
                if self._uploads.setdefault(place, content := path.read_bytes()) != content:
                    raise NotExportable(f"another episode uploads another file named {path.name}")
        except NotExportable as obstacle:
            self.refused[record.id] = str(obstacle)
        except (LookupError, TypeError, ValueError, AttributeError):
            self.refused[record.id] = "its trace is damaged"
        else:
            module, _, function = record.case.partition("::")
            source = Path(record.benchmark or module).stem.removeprefix("test_")
            name = function or record.task.removeprefix(f"{record.benchmark}/")
            others = [file for file, its_site in self.sites.items() if its_site != site]
            file = _unused(f"test_exported_{identifier(source)}", others)
            name = _unused(f"test_{identifier(name).removeprefix('test_')}", self._tests[file])
            self._tests[file][name], self.sites[file] = (test, record.goal), site
            self.variables |= test.variables

    def write(self) -> None:
        """Write the tests and what they need. A file with other content is never replaced."""
        contents = {f"{file}.py": self._module(file).encode() for file in self._tests}
        contents["page_helpers.py"] = files(__package__).joinpath("page_helpers.py").read_bytes()
        if any("expect_line" in test.helpers for test in self._all(self._tests)):
            reader = files("pytest_webagent.core.checks").joinpath("texts.js")
            contents["visible_text.js"] = reader.read_bytes()
        planned = {self.out / name: data for name, data in (contents | self._uploads).items()}
        for path, content in planned.items():
            if path.exists() and path.read_bytes().splitlines() != content.splitlines():
                raise InputError(
                    f"--out: {path} is there already, and differs. "
                    "Delete it, or name another folder."
                )
        for path, content in planned.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)

    def _all(self, names: Iterable[str]) -> list[PlaywrightTest]:
        return [test for file in names for test, _ in self._tests[file].values()]

    def _module(self, file: str) -> str:
        """The source of one test file, with the imports that its tests use."""
        markers = {test.marker for test in self._all([file])}
        shared = markers.pop() if len(markers) == 1 else ""
        body = "\n\n".join(
            f"@{test.marker}\n" * (test.marker != shared) + test.source(name, goal)
            for name, (test, goal) in self._tests[file].items()
        )
        helpers = sorted({name for test in self._all([file]) for name in test.helpers})
        if len(listed := ", ".join(helpers)) > _LONGEST_IMPORTS:
            listed = "".join(["(\n", *(f"    {name},\n" for name in helpers), ")"])
        package = "." if (self.out / "__init__.py").exists() else ""
        api = [name for name, use in (("Page", ": Page"), ("expect", "expect(")) if use in body]
        others = [
            "import pytest\n" * ("pytest.mark" in shared + body),
            f"from {package}page_helpers import {listed}\n" * bool(helpers),
            f"from playwright.sync_api import {', '.join(api)}\n" * bool(api),
        ]
        about = f"Tests exported from an agent's run on {self.sites[file]}. They need --base-url."
        parts = [
            docstring(about) + "\n",
            "".join(line for use, line in _IMPORTS.items() if use in shared + body),
            "".join(others),
            "HERE = Path(__file__).parent\n" * ("HERE / " in shared + body),
            f"pytestmark = {shared}\n" * bool(shared),
        ]
        return "\n".join(filter(None, parts)) + f"\n\n{body}"


def _unused(name: str, taken: Iterable[str]) -> str:
    """A name, with a number after it if it is taken."""
    taken, candidate, number = set(taken), name, 1
    while candidate in taken:
        candidate = f"{name}_{(number := number + 1)}"
    return candidate
