"""`webagent merge`: join the shards of a run into one run folder, and gate on it."""

import argparse
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pytest_webagent.cli.flags import add_setting
from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.core.errors import InputError
from pytest_webagent.results.decision import Gate
from pytest_webagent.results.diagnosis import diagnoses
from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.gate import RunFacts
from pytest_webagent.results.resume import RunHistory, changed_settings
from pytest_webagent.results.summary import scores
from pytest_webagent.results.update import Recordings
from pytest_webagent.results.verdict import MOST_LISTED, VERDICT_FILE
from pytest_webagent.results.wording import counted
from pytest_webagent.results.writer import derived_run
from pytest_webagent.runner.cassette_folder import CassetteFolder
from pytest_webagent.settings import FrontEnd, Settings

_GATE_SETTINGS = (
    *("baseline", "baseline_update", "accept_regressions"),
    *("fail_under", "fail_under_reward", "gate_rule", "allow_drift"),
)
# Each job may have its own browser, servers and checkout.
_LOCAL = ("shard", "browser", "base_url", "proxy", "cassettes", "data", "memory_file")
_IN_MANIFEST = (
    "started",
    "finished",
    "complete",
    "stopped",
    "command",
    "settings",
    "versions",
    "git",
)


@dataclass(frozen=True)
class Shard:
    """One shard's run folder, with its place among the shards and the hash of their selection."""

    folder: RunFolder
    manifest: dict[str, Any]
    history: RunHistory
    index: int
    count: int
    selection: str


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shards", nargs="+", type=Path, metavar="SHARD", help="a shard's folder")
    parser.add_argument(
        *("--out", "-o", "--webagent-out"),
        type=Path,
        metavar="DIR",
        help="the new run folder; without it, the result is only shown",
    )
    parser.add_argument(
        *("--cassettes", "--webagent-cassettes"),
        type=Path,
        metavar="DIR",
        help="where the gate puts what the shards recorded; default: the folder that they named",
    )
    for name in _GATE_SETTINGS:
        add_setting(parser, Settings.DEFINITIONS[name], also=FrontEnd.PYTEST.flag(name))


def run(arguments: argparse.Namespace) -> int:
    given = {
        name: value for name in _GATE_SETTINGS if (value := getattr(arguments, name)) is not None
    }
    values = {
        n: Settings.DEFINITIONS[n].read(v, FrontEnd.COMMAND.flag(n), Path())
        for n, v in given.items()
    }
    settings = Settings(values, FrontEnd.COMMAND)
    if arguments.cassettes and settings.baseline is None:
        raise InputError("--cassettes needs --baseline=FILE")
    gate = Gate.load(settings)
    shards = sorted(map(_read, arguments.shards), key=lambda shard: shard.index)
    _check(shards)
    records = [record for shard in shards for record in shard.history.records.values()]
    unfinished = [shard for shard in shards if not shard.manifest.get("complete")]
    failures = [test for shard in shards for test in _failures(shard.history, gate)]
    if arguments.out is not None:
        _write(shards, arguments.out)

    for line in scores(records):
        print(line)
    where = f" Run folder: {arguments.out}" if arguments.out else ""
    print(f"{counted(len(records), 'episode')} from {counted(len(shards), 'shard')}.{where}")
    for shard in unfinished:
        print(f"{shard.folder.path} was cut short. Finish it with --webagent-resume.")
    recordings = _recordings(shards, arguments.cassettes)
    if recordings and settings.baseline is None:
        print("The shards' recordings were not put in place. That needs --baseline=FILE.")
    if not settings.gated:
        for line in diagnoses(records):
            print(line)
        return 1 if unfinished else 0

    tests = [test for shard in shards for test in shard.history.tests]
    circumstances = RunFacts(
        complete=not unfinished,
        failures=failures,
        absence=shards[0].history.scope.absences(records, tests),
        to_accept="to accept the run, merge again with --accept-regressions",
    )
    tolerated = [key for shard in shards for key in _tolerated(shard.history)]
    verdict = gate.decide(records, circumstances, tolerated, recordings)
    print(*verdict.lines(MOST_LISTED), sep="\n")
    if arguments.out is not None:
        write_atomically(arguments.out / VERDICT_FILE, verdict.markdown())
    return 0 if verdict.passed else 1


def _read(path: Path) -> Shard:
    folder = RunFolder(path)
    manifest = folder.read_manifest()
    if not (shard := manifest.get("shard")):
        raise InputError(f"{path} is not a shard: it was run without --webagent-shard")
    try:
        index, count, selection = int(shard["index"]), int(shard["count"]), str(shard["of"])
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{folder.manifest} is damaged: it does not say which shard it is"
        ) from None
    if lacking := [key for key in _IN_MANIFEST if key not in manifest]:
        raise InputError(f"{folder.manifest} is damaged: it has no {lacking[0]!r}")
    return Shard(folder, manifest, RunHistory(folder), index, count, selection)


def _check(shards: Sequence[Shard]) -> None:
    """Refuse shards that are not all the parts of one run, each once."""
    first, given = shards[0], Counter(shard.index for shard in shards)
    for shard in shards[1:]:
        pair = f"{first.folder.path} and {shard.folder.path} are not shards of one run"
        if shard.count != first.count:
            raise InputError(f"{pair}: one is of {first.count}, and the other of {shard.count}")
        changes = changed_settings(first.manifest["settings"], shard.manifest["settings"], _LOCAL)
        if changes:
            raise InputError(FrontEnd.PYTEST.spell("\n  ".join([f"{pair}:", *changes])))
        if shard.selection != first.selection:
            raise InputError(f"{pair}: they were cut from different selections of tests")
    if doubled := [shard for shard in shards if given[shard.index] > 1]:
        paths = " and ".join(str(s.folder.path) for s in doubled if s.index == doubled[0].index)
        raise InputError(f"shard {doubled[0].index}/{first.count} is given twice: {paths}")
    if missing := [f"{n}/{first.count}" for n in range(1, first.count + 1) if n not in given]:
        verb = "shard {} is" if len(missing) == 1 else "shards {} are"
        raise InputError(f"{verb.format(', '.join(missing))} missing")
    ids = Counter(key for shard in shards for key in shard.history.records)
    if twice := [key for key, count in ids.items() if count > 1]:
        raise InputError(f"the episode {twice[0]} is in more than one shard")


def _recordings(shards: Sequence[Shard], named: Path | None) -> Recordings:
    """The recordings that wait in the shards' folders for the gate to put them in place."""
    waiting: dict[Path, Path | None] = {}
    for shard in shards:
        given = {name: values[0] for name, values in shard.manifest["settings"].items() if values}
        # A shard with no baseline has written into its own checkout, which may be elsewhere.
        if given.get("record") in ("once", "rewrite") and (named or "baseline" in given):
            root = Path(*[".."] * len(Path(shard.manifest.get("directory", ".")).parts))
            folder = named or Path(given.get("cassettes", root / "cassettes"))
            cassettes = CassetteFolder.of(
                Settings({"cassettes": folder, "record": given["record"]}), root
            )
            assert cassettes is not None
            records = shard.history.records.values()
            waiting |= cassettes.waiting_in(shard.folder.cassettes, records)
    return waiting


def _failures(history: RunHistory, gate: Gate) -> Iterator[str]:
    """The tests that failed for another reason than an episode."""
    yield from (f"{name} (collection)" for name in history.uncollected)
    for test in history.tests.values():
        if test.teardown:
            yield f"{test.test} (teardown)"
        if test.outcome == "failed" and not gate.accounts_for_failure(history.by_test[test.test]):
            yield test.test


def _tolerated(history: RunHistory) -> Iterator[str]:
    """The ids of the failed episodes whose test passed."""
    for record in history.records.values():
        test = history.tests.get(record.test)
        if record.outcome == "failed" and test and test.outcome == "passed":
            yield record.id


def _write(shards: Sequence[Shard], out: Path) -> None:
    """Write the merged run folder, whole or not at all."""
    with derived_run(out, [shard.folder.path for shard in shards], "a shard") as merged:
        merged.path.mkdir()
        for shard in shards:
            # A shard's report would pass for the whole run's.
            for part in (
                p for p in shard.folder.path.iterdir() if p.is_dir() and p.name != "report"
            ):
                shutil.copytree(part, merged.path / part.name, symlinks=True, dirs_exist_ok=True)
            for record in shard.folder.attempts():
                merged.append(record)
            for test in shard.history.tests.values():
                merged.append_event(vars(test))
            if shard.folder.spend.exists():
                with merged.spend.open("ab") as log:
                    log.write(b"".join(shard.folder.spend.read_bytes().rpartition(b"\n")[:2]))
        merged.append_event({"selected": [t for s in shards for t in s.history.selected]})
        merged.write_manifest(_manifest([shard.manifest for shard in shards]))


def _manifest(manifests: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The merged run's run.json, from those of its shards."""
    first = manifests[0]
    own = ("--webagent-shard", "--webagent-out")
    whole = {
        "started": min(each["started"] for each in manifests),
        "finished": max((each["finished"] for each in manifests if each["finished"]), default=None),
        "resumed": [session for each in manifests for session in each.get("resumed", ())],
        "complete": all(each["complete"] for each in manifests),
        "stopped": next(filter(None, (each["stopped"] for each in manifests)), None),
        "command": [word for word in first["command"] if not word.startswith(own)],
        "settings": {k: v for k, v in first["settings"].items() if k not in ("shard", "out")},
        "versions": next((m for m in manifests if m["versions"].get("browser")), first)["versions"],
        "shard": None,
        "shards": [{key: each[key] for key in ("shard", "versions", "git")} for each in manifests],
    }
    return first | whole
