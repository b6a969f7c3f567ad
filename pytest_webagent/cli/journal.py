"""`webagent journal`: add a run's scores, and what produced them, to a CSV file."""

import argparse
import subprocess
import sys
from pathlib import Path

from pytest_webagent.core.errors import InputError
from pytest_webagent.results import journal
from pytest_webagent.results.analysis import load_run
from pytest_webagent.results.wording import counted, one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument(
        "--file", type=Path, default=Path("webagent-journal.csv"), help="default: %(default)s"
    )
    parser.add_argument("--comment", default="", help="text for the comment column")
    parser.add_argument(
        "--force",
        action="store_true",
        help="take a run that is dirty, incomplete, has errors or is adapted; its row will say so",
    )


def run(arguments: argparse.Namespace) -> int:
    stored = load_run(arguments.run)
    objections = list(journal.objections(stored, arguments.file))
    if objections and not arguments.force:
        reasons = one_line("; ".join(objections), 1000)
        raise InputError(f"{stored.path} is refused: {reasons}. To add it anyway, pass --force.")
    notes = [note for note in (arguments.comment, *objections) if note]
    rows = list(journal.rows(stored, user=_git_user(), notes=notes))
    if not rows:
        raise InputError(f"{stored.path} has no graded episode")
    journal.append(arguments.file, rows)
    if not stored.manifest.get("git"):
        print("warning: the run was made outside git, so no commit is named", file=sys.stderr)
    print(f"Added {counted(len(rows), 'row')} to {arguments.file}")
    return 0


def _git_user() -> str:
    try:
        done = subprocess.run(["git", "config", "user.name"], capture_output=True, check=False)
    except OSError:
        return ""
    return done.stdout.decode(errors="replace").strip()
