"""`webagent init`: add a first task file, pytest's settings and a CI workflow to a project."""

import argparse
import glob
import json
import os
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

from pytest_webagent.cli.init.config_file import ConfigFile
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.core.spec import Spec
from pytest_webagent.core.task import is_address
from pytest_webagent.redaction import without_credentials

_MODEL, _URL = "claude-sonnet-4-6", "http://localhost:8000"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="the project's folder")
    parser.add_argument("--url", help=f"the site's address (default: the ini base_url, or {_URL})")
    parser.add_argument("--model", default=_MODEL, help="the model (default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    config = ConfigFile.of(arguments.folder.resolve())
    root = config.path.parent
    tests, is_collected = _test_folder(config)
    url = arguments.url or (None if "base_url" in config.values else _URL)
    task_file, workflow = tests / "site.webagent.yaml", root / ".github/workflows/webagent.yml"

    wanted = {"webagent_model": arguments.model, "webagent_cassettes": "cassettes"}
    if missing := {key: value for key, value in wanted.items() if key not in config.values}:
        write_atomically(config.path.resolve(), config.text_with(missing))
        print(f"added    {', '.join(missing)} to {_shown(config.path)}")
    for key in (key for key in wanted if key not in missing):
        print(f"kept     {key} in {_shown(config.path)}")
    # Without it, pytest would refuse to run even the project's other tests.
    cassettes = root / str(config.values.get("webagent_cassettes") or "cassettes")
    cassettes.mkdir(parents=True, exist_ok=True)
    site = f"base_url: {json.dumps(url, ensure_ascii=False)}" if url else f"# base_url: {_URL}"
    _create(task_file, Template(_template("tasks.yaml")).substitute(site=site))
    _create(workflow, _template("workflow.yml"))

    tasks = shlex.quote(_shown(task_file))
    steps = [
        f"Start your site{f' at {url}' if url else ''}, and set the model's API key.",
        f"Record: pytest {tasks} --webagent-record=once",
        "Replay, with no key: pytest",
        f"Follow the notes at the top of {_shown(workflow)}.",
        f"Commit those files and {_shown(cassettes)}{os.sep}. Then write tasks of your own.",
    ]
    if not is_collected:
        steps.insert(0, f"Add {task_file.name} to testpaths, which names no folder.")
    repository = next((each for each in (root, *root.parents) if (each / ".git").exists()), root)
    if repository != root:
        steps.insert(-1, f"Move .github to {repository}, and set the workflow's working-directory.")
    print("\nNext:", *(f"  {n}. {step}" for n, step in enumerate(steps, 1)), sep="\n")
    return 0


def _check(arguments: argparse.Namespace) -> None:
    """Refuse bad arguments before anything is written."""
    if not arguments.folder.is_dir():
        raise InputError(f"{arguments.folder} is not a folder")
    if arguments.url is not None and not is_address(arguments.url):
        raise InputError("--url must be an address that starts with http:// or https://")
    Spec.parse(arguments.model)
    for flag, value in {"--url": arguments.url or "", "--model": arguments.model}.items():
        if not value.isprintable() or without_credentials(value) != value:
            raise InputError(f"{flag} goes into a file to commit: give one line with no secret")


def _test_folder(config: ConfigFile) -> tuple[Path, bool]:
    """The folder for the task file, and whether bare `pytest` collects that folder."""
    root, given = config.path.parent, config.values.get("testpaths") or []
    patterns = shlex.split(given) if isinstance(given, str) else given
    matches = (glob.glob(str(each), root_dir=root, recursive=True) for each in patterns)  # noqa: PTH207
    found = [root / path for paths in matches for path in sorted(paths)]
    folders = [path for path in found or [root / "tests", root] if path.is_dir()]
    return (folders[0], True) if folders else (root, False)


def _create(path: Path, text: str) -> None:
    """Write a new file, or leave whatever has its name."""
    if os.path.lexists(path):
        print(f"kept     {_shown(path)}, which exists")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
    print(f"created  {_shown(path)}")


def _template(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _shown(path: Path) -> str:
    return os.path.relpath(path)
