"""Write the viewer for some runs, or one episode as a single file."""

import base64
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.analysis import cause_of
from pytest_webagent.results.diagnosis import sure_diagnosis
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.results.replays import WHY_NOT_FRESH, replay_line, stale_replays
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.totals import AgentTotals, TotalsByAgent

_PAGE, _DATA = "index.html", "episode-data"
_ROW_FIELDS = (
    *("id", "case", "task", "seed", "outcome", "ending", "reward", "steps", "seconds"),
    *("input_tokens", "output_tokens", "cost", "drifted", "strict_passed", "upstream_passed"),
    *("counts", "replay"),
)
_ROW_TEXTS = ("goal", "answer", "detail", "reason")
_LONGEST_ROW_TEXT = 240


def build(runs: Sequence[RunFolder], out: Path) -> Path:
    """Write the viewer for some runs into the folder `out`, and return its page.

    Episodes are written one at a time. An earlier report stays until the new one is whole.
    """
    described = _describe_runs(runs)
    _refuse_other_files(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as name:
        draft = Path(name)
        (draft / _DATA).mkdir()
        with (draft / _PAGE).open("w", encoding="utf-8", newline="\n") as page:
            page.writelines(document(_data(runs, described, draft)))
        if (out / _DATA).exists():
            (out / _DATA).rename(draft / "earlier")
        for part in (_PAGE, _DATA):
            (draft / part).replace(out / part)
    return out / _PAGE


def export(run: RunFolder, record: Record, out: Path) -> Path:
    """Write one episode as a single HTML file with its screenshots, and return the path."""
    if out.is_dir() or (out.exists() and not _is_report(out)):
        raise InputError(f"{out} exists and is not an exported episode. Name another with --out.")
    standing = TotalsByAgent().add(record)
    data = {
        "runs": _describe_runs([run]),
        "episodes": [_row(record, standing)],
        "entries": [_entry(standing)],
        "exported": StoredEpisode(run, record).for_page(_data_url),
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, "".join(document([to_json(data)])))
    return out


def latest(run: RunFolder) -> Iterator[Record]:
    """Yield each episode's latest record, without holding them all. The run may be going on."""
    last = {record.id: number for number, record in enumerate(run.attempts())}
    return (record for n, record in enumerate(run.attempts()) if last.get(record.id) == n)


def _data(runs: Sequence[RunFolder], described: object, out: Path) -> Iterator[str]:
    """Yield the overview's JSON in pieces, and write each episode's own data file on the way."""
    standings, count = TotalsByAgent(), 0
    yield f'{{"runs":{to_json(described)},"episodes":['
    for number, run in enumerate(runs):
        for record in latest(run):
            try:
                row = _row(record, standings.add(record, number))
            except (TypeError, AttributeError):
                raise InputError(f"{run.log}: the line of {record.id!r} is damaged") from None
            episode = StoredEpisode(run, record).for_page(_copier(out, count))
            script = f"receiveEpisode({count},{to_json(episode)})"
            (out / _DATA / f"{count}.js").write_text(script, encoding="ascii")
            yield "," * bool(count) + to_json(row)
            count += 1
    yield f'],"entries":{to_json([_entry(each) for each in standings])}}}'


def _row(record: Record, standing: AgentTotals) -> dict[str, Any]:
    """Return the data for an episode's row in the overview's table."""
    return {
        "entry": standing.number,
        "played": bool(record.trace),
        "cause": cause_of(record) if record.outcome == "error" else None,
        "diagnosis": (found := sure_diagnosis(record)) and asdict(found),
        **{name: getattr(record, name) for name in _ROW_FIELDS},
        **{name: (getattr(record, name) or "")[:_LONGEST_ROW_TEXT] for name in _ROW_TEXTS},
    }


def _entry(standing: AgentTotals) -> dict[str, Any]:
    """Return the overview's totals for one agent and model on one benchmark."""
    own = ("run", "benchmark", "cost", "judge_cost", "live_calls", "replayed_calls")
    derived = ("mean_reward", "completion_rate", "limits")
    return {
        **{name: getattr(standing, name) for name in (*own, *derived)},
        **{name: getattr(standing.first, name) for name in ("agent", "model", "scripted")},
        "rate": standing.rate and asdict(standing.rate),
        "replays": replay_line(standing.replays.elements()),
        "not_fresh": stale_replays(standing.replays.elements()) and WHY_NOT_FRESH,
    }


def _describe_runs(runs: Sequence[RunFolder]) -> list[dict[str, Any]]:
    """Return each run's manifest, named by as much of its path as tells the runs apart."""
    paths, depth = [run.path.resolve() for run in runs], 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return [
        run.read_manifest() | {"name": Path(*path.parts[-depth:]).as_posix()}
        for run, path in zip(runs, paths, strict=True)
    ]


def _copier(out: Path, episode: int) -> Callable[[Path], str]:
    """Return a function that links or copies a screenshot into the report and gives its URL."""

    def place(image: Path) -> str:
        address = f"{_DATA}/{episode}-{len(placed)}.jpg"
        placed.append(address)
        try:
            (out / address).hardlink_to(image)
        except OSError:
            shutil.copyfile(image, out / address)
        return address

    placed: list[str] = []
    return place


def _data_url(image: Path) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(image.read_bytes()).decode()


def _refuse_other_files(out: Path) -> None:
    """Raise InputError if writing a report to `out` would replace anything but a report."""
    if out.is_file():
        raise InputError(f"{out} is a file, and a report is a folder. Name another with --out.")
    for path in (out / _PAGE, out / _DATA):
        if path.exists() and not _is_report(out / _PAGE):
            raise InputError(f"{path} is not part of a report. Name another folder with --out.")


def _is_report(page: Path) -> bool:
    """Whether a file is an HTML page that this viewer wrote."""
    if not page.is_file():
        return False
    with page.open("rb") as file:
        return GENERATOR.encode() in file.read(1000)


GENERATOR = '<meta name="generator" content="pytest-webagent">'
_STYLES = ("theme", "overview", "episode")
_SCRIPTS = ("elements", "data", "charts", "replay", "overview", "tables", "step", "episode", "main")


def document(data: Iterable[str]) -> Iterator[str]:
    """Yield the viewer's HTML page in pieces, around `data`, which is JSON text in pieces."""
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    script = "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    before, after = _asset("index.html").split("$data")
    parts = {
        "generator": GENERATOR,
        "style": style,
        "style_hash": _hash(style),
        "script": script,
        "script_hash": _hash(script),
    }
    yield Template(before).substitute(parts)
    yield from data
    yield Template(after).substitute(parts)


def to_json(value: object) -> str:
    """Return a value as ASCII JSON that cannot close a script element. NaN becomes null."""
    try:
        text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        return to_json(json.loads(json.dumps(value), parse_constant=lambda _: None))
    return text.replace("<", "\\u003c")


def _asset(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    """Return the hash by which the page's content security policy allows a script or style."""
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
