"""The built-in agents and benchmarks use only what a user's own can."""

import ast
import re
from importlib import import_module
from pathlib import Path

import pytest

import pytest_webagent
from pytest_webagent import toolkit

PACKAGE = Path(pytest_webagent.__file__).parent
# These load and run other people's agents and tasks, so they are parts of the runner.
HOSTS = (
    "agents/host.py",
    "agents/command.py",
    "agents/kind.py",
    "agents/agentlab",
    "benchmarks/taskfile",
)


def imports_in(file):
    """The module and name of each import from the package. A whole module has no name."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((each.name, None) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from ((node.module, each.name) for each in node.names)


def is_public(module, name):
    homes = [home for home in (pytest_webagent, toolkit) if name in home.__all__]
    return any(getattr(home, name) is getattr(import_module(module), name) for home in homes)


@pytest.mark.parametrize("folder", ["agents", "benchmarks"])
def test_a_built_in_imports_only_its_fellows_and_public_names(folder):
    files = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file
        for file in (PACKAGE / folder).rglob("*.py")
        if not any(file.is_relative_to(PACKAGE / host) for host in HOSTS)
    }
    private = [
        (importer, module, name)
        for importer, file in files.items()
        for module, name in imports_in(file)
        if module.startswith("pytest_webagent")
        and not (module in files or f"{module}.__init__" in files or is_public(module, name))
    ]
    assert len(files) > 5
    assert private == []


def test_the_docs_show_all_of_the_toolkit():
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
    assert set(toolkit.__all__) - set(re.findall(r"`(?:a\w+ (?:with )?)?(\w+)", page)) == set()
