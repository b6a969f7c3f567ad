"""Write the viewer for some runs, or one episode as a single file."""

import base64
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record
from pytest_webagent.viewer.episode import StoredEpisode
from pytest_webagent.viewer.overview import Overview

_PAGE, DATA = "index.html", "episode-data"


def build(runs: Sequence[RunFolder], out: Path) -> Path:
    """Write the viewer for some runs into the folder `out`, and return its page.

    Traces are read one at a time. An earlier report stays until the new one is whole.
    """
    manifests = [run.read_manifest() for run in runs]
    _refuse_other_files(out)
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".draft-") as name:
        draft = Path(name)
        (draft / DATA).mkdir()
        with (draft / _PAGE).open("w", encoding="utf-8", newline="\n") as page:
            page.writelines(document(_data(runs, manifests, draft)))
        if (out / DATA).exists():
            (out / DATA).rename(draft / "earlier")
        for part in (_PAGE, DATA):
            (draft / part).replace(out / part)
    return out / _PAGE


def export(run: RunFolder, record: Record, out: Path) -> Path:
    """Write one episode as a single HTML file with its screenshots, and return the path."""
    if out.is_dir() or (out.exists() and not _is_report(out)):
        raise InputError(f"{out} exists and is not an exported episode. Name another with --out.")
    overview, episode = Overview([run]), StoredEpisode(run, record)
    data = {
        "rows": [overview.add(episode)],
        "summary": overview.summary([run.read_manifest()]),
        "exported": episode.for_page(_data_url),
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, "".join(document([to_json(data)])))
    return out


def episode_script(episode: StoredEpisode, number: int) -> tuple[str, list[Path]]:
    """Return the script that hands an episode to the page, and the screenshots that it names."""
    images: list[Path] = []

    def place(image: Path) -> str:
        images.append(image)
        return f"{DATA}/{number}-{len(images) - 1}.jpg"

    return f"receiveEpisode({number},{to_json(episode.for_page(place))})", images


def _data(
    runs: Sequence[RunFolder], manifests: Sequence[dict[str, Any]], out: Path
) -> Iterator[str]:
    """Yield the overview's JSON in pieces, and write each episode's own files on the way."""
    overview = Overview(runs)
    yield '{"rows":['
    for run_number, run in enumerate(runs):
        for record in run.records():
            row = overview.add(episode := StoredEpisode(run, record), run_number)
            script, images = episode_script(episode, number := row["number"])
            (out / DATA / f"{number}.js").write_text(script, encoding="ascii")
            for index, image in enumerate(images):
                _link_or_copy(image, out / DATA / f"{number}-{index}.jpg")
            yield "," * bool(number) + to_json(row)
    yield f'],"summary":{to_json(overview.summary(manifests))}}}'


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def _data_url(image: Path) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(image.read_bytes()).decode()


def _refuse_other_files(out: Path) -> None:
    """Raise InputError if writing a report to `out` would replace anything but a report."""
    if out.is_file():
        raise InputError(f"{out} is a file, and a report is a folder. Name another with --out.")
    for path in (out / _PAGE, out / DATA):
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
_SCRIPTS = (
    *("elements", "data", "charts", "replay", "overview", "failures", "tables", "tasks"),
    *("settings", "differences", "step", "episode", "parting", "live", "main"),
)


def document(data: Iterable[str], *, live: bool = False) -> Iterator[str]:
    """Yield the viewer's HTML page in pieces, around `data`, which is JSON text in pieces.

    A `live` page has null for its data, and may ask its server for them.
    """
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    script = "".join(_asset(f"{name}.js") for name in _SCRIPTS)
    before, after = _asset("index.html").split("$data")
    parts = {
        "generator": GENERATOR,
        "connect": "'self'" if live else "'none'",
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
