"""`webagent report`: the viewer for some runs, for one as it goes on, or for one episode."""

import argparse
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pytest_webagent.core.errors import InputError, unknown
from pytest_webagent.core.text import file_name
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.viewer.build import build, export

_MOST_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", type=Path, metavar="RUN", help="a run folder, or a folder of them"
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        metavar="PATH",
        help="where to write. Default: RUN/report, or webagent-report for several runs",
    )
    parser.add_argument(
        "--episode", metavar="ID", help="export this episode (or task) alone, as a single file"
    )
    parser.add_argument(
        "--watch", action="store_true", help="serve the viewer on loopback while the run goes on"
    )
    parser.add_argument("--port", type=int, help="the port for --watch. Default: a free one")
    parser.add_argument("--open", action="store_true", help="open the result in your browser")


def run(arguments: argparse.Namespace) -> int:
    if arguments.watch:
        return _watch(arguments)
    if arguments.port is not None:
        raise InputError("--port is for --watch")
    runs = list({each.path.resolve(): each for p in arguments.runs for each in _runs(p)}.values())
    if arguments.episode is not None:
        folder, record = _find(runs, arguments.episode)
        page = export(folder, record, arguments.out or Path(f"{file_name(record.id)}.html"))
    else:
        default = runs[0].path / "report" if len(runs) == 1 else Path("webagent-report")
        page = build(runs, arguments.out or default)
    print(page)
    if arguments.open:
        webbrowser.open(page.resolve().as_uri())
    return 0


def _watch(arguments: argparse.Namespace) -> int:
    """Serve the viewer until Ctrl-C, so that it can still be read when the run has ended."""
    from pytest_webagent.viewer.server import WatchServer

    path, *others = arguments.runs
    if others or arguments.out or arguments.episode is not None:
        raise InputError("--watch takes one run, and writes nothing for --out or --episode")
    if path.is_file():
        raise InputError(f"{path} is a file, and a run is a folder")
    with WatchServer(path, arguments.port or 0) as server, suppress(KeyboardInterrupt):
        note = "" if path.exists() else ", which does not exist yet"
        print(f"Watching {path}{note}. Ctrl-C ends this, and not the run.", file=sys.stderr)
        print(server.url, flush=True)
        if arguments.open:
            webbrowser.open(server.url)
        server.serve_forever()
    return 0


def _runs(path: Path) -> list[RunFolder]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    own = RunFolder(path)
    inner = [RunFolder(each.parent) for each in sorted(path.glob(f"*/{own.manifest.name}"))]
    runs = inner if inner and not own.manifest.exists() else [own]
    for each in runs:
        each.read_manifest()
    return runs


def _find(runs: Sequence[RunFolder], name: str) -> tuple[RunFolder, Record]:
    """The one episode among the runs that an id, task or test names."""
    found, cases = [], set()
    for folder in runs:
        for record in folder.records():
            cases.add(record.case)
            if name in (record.id, record.case, record.task, record.test):
                found.append((folder, record))
    found = [each for each in found if each[1].id == name] or found
    if not found:
        raise InputError(unknown("episode", name, cases))
    if len(found) > 1:
        listed = "".join(f"\n  {r.id!r} in {folder.path}" for folder, r in found[:_MOST_LISTED])
        more = "\n  ..." * (len(found) > _MOST_LISTED)
        raise InputError(f"{name!r} names {len(found)} episodes. Choose one:{listed}{more}")
    return found[0]
