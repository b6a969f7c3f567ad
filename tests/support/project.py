"""A user's folder, in which real pytest runs are made.

result = project.run("--webagent-benchmark=miniwob", "--webagent-tasks=click-test")
result.ret, result.text, result.episodes, result.episode["ending"], result.folder
"""

import json
import tempfile
from itertools import count

import pytest

from tests.support.forking import run_forked

# Other plugins of the development environment only slow each run's start.
PLUGINS = ("webagent", "xdist", "asyncio")
# A forked run has imported the plugins before pytest sees them.
_QUIET = "-Wignore:Module already imported so cannot be rewritten"


class Result:
    def __init__(self, result, folder):
        self.ret = result.ret
        self.assert_outcomes = result.assert_outcomes
        self.text = f"{result.stdout.str()}\n{result.stderr.str()}"
        self.folder = folder

    @property
    def lines(self):
        log = self.folder / "episodes.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    @property
    def episodes(self):
        """The last line of each id, sorted by id."""
        return [line for _, line in sorted({line["id"]: line for line in self.lines}.items())]

    @property
    def episode(self):
        [only] = self.episodes
        return only

    def trace(self, episode):
        return json.loads((self.folder / episode["trace"] / "trace.json").read_text())


class Project:
    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self._runs = count(1)

    def write(self, **modules):
        self.pytester.makepyfile(**modules)

    def run(self, *arguments, out=True, plugins=(), timeout=300, fresh=False):
        """`out` is the run folder's name, True for a new one, or False to name none.

        A `fresh` run is a new interpreter, with nothing imported and a hash seed of its own.
        """
        folder = self.path / (f"run{next(self._runs)}" if isinstance(out, bool) else out)
        loaded = [f"-p{name}" for name in (*PLUGINS, *plugins)]
        named = [f"--webagent-out={folder}"] if out else []
        start = self.pytester.runpytest_subprocess if fresh else self._forked
        result = start("--disable-plugin-autoload", *loaded, *named, *arguments, timeout=timeout)
        return Result(result, folder)

    def miniwob(self, tasks, *arguments, **options):
        benchmark = ("--webagent-benchmark=miniwob", f"--webagent-tasks={tasks}")
        return self.run(*benchmark, *arguments, **options)

    def _forked(self, *arguments, timeout):
        """It leaves the same files as `runpytest_subprocess`."""
        temporary = tempfile.mkdtemp(prefix="runpytest-", dir=self.path)
        streams = self.path / "stdout", self.path / "stderr"
        try:
            command = ["-m", "pytest", f"--basetemp={temporary}", *arguments, _QUIET]
            code = run_forked(command, *streams, timeout)
        finally:
            texts = [stream.read_text() for stream in streams]
            print("running: pytest", *arguments, "\n", *texts)
        return pytest.RunResult(code, *(text.splitlines() for text in texts), duration=0)
