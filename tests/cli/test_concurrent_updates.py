import json
import subprocess
import sys

from pytest_webagent.results.folder import RunFolder
from pytest_webagent.results.record import Record

# Each merge stops at its write for as long as the other is neither there too nor kept out.
MERGE = """
import os, sys, time
from pathlib import Path
import filelock
from pytest_webagent.cli import main

me, other = sys.argv[1:]
replace, acquire = os.replace, filelock.FileLock.acquire

def arrive():
    Path(f"at-{me}").touch()

def replace_together(*arguments, **options):
    arrive()
    while not Path(f"at-{other}").exists():
        time.sleep(0.01)
    replace(*arguments, **options)

def acquire_or_arrive(lock, *arguments, **options):
    try:
        return acquire(lock, blocking=False)
    except filelock.Timeout:
        arrive()
        return acquire(lock, *arguments, **options)

os.replace, filelock.FileLock.acquire = replace_together, acquire_or_arrive
sys.exit(main(["merge", me, "--baseline=gate/baseline.json", "--baseline-update"]))
"""


def test_two_updates_at_the_same_moment_keep_both_lines(tmp_path):
    for name in "ab":
        (folder := RunFolder(tmp_path / name)).path.mkdir()
        unset = dict.fromkeys(("started", "finished", "stopped", "command", "versions", "git"))
        shard = {"index": 1, "count": 1, "of": name}
        folder.write_manifest(unset | {"shard": shard, "complete": True, "settings": {}})
        folder.append(Record(case=name, task=name, agent="mine", outcome="passed"))
    merges = [
        subprocess.Popen([sys.executable, "-c", MERGE, *names], cwd=tmp_path)
        for names in ("ab", "ba")
    ]
    try:
        assert [merge.wait(120) for merge in merges] == [0, 0]
    finally:
        for merge in merges:
            merge.kill()
    [file] = (tmp_path / "gate").iterdir()
    assert list(json.loads(file.read_text())["groups"][0]["episodes"]) == ["a", "b"]
