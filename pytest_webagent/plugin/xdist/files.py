"""Files for a worker on another machine: it writes to a folder of its own, and sends them back."""

import shutil
import tempfile
import threading
from pathlib import Path
from typing import Any

import pytest

from pytest_webagent.core.atomic import write_atomically
from pytest_webagent.plugin.allure_internals import redirect_results
from pytest_webagent.plugin.options import SETTINGS
from pytest_webagent.plugin.xdist.processes import WorkerChannel, controller_of
from pytest_webagent.results.folder import explain_write_error
from pytest_webagent.results.spend import Spend
from pytest_webagent.runner.cassette_folder import CassetteFolder

_BATCH_BYTES = 8 << 20


class FileReceiver:
    """Stores and serves the files of remote workers: those of the run, cassettes and Allure."""

    def __init__(self, config: pytest.Config) -> None:
        controller = controller_of(config)
        self._stop, self._roots = controller.stop, {"run": controller.run_folder}
        self._spend = Spend(self._roots["run"])
        self._lock = threading.Lock()
        if cassettes := CassetteFolder.of(config.stash[SETTINGS], config.rootpath):
            self._roots["cassettes"] = cassettes.folder
        if allure := getattr(config.option, "allure_report_dir", None):
            self._roots["allure"] = config.invocation_params.dir / allure

    def serve(self, kind: str, value: Any) -> Any:
        """Answer a worker's request. A write that fails stops the run."""
        try:
            with self._lock:
                return getattr(self, f"_on_{kind}")(value)
        except OSError as error:
            self._stop(explain_write_error(error, self._roots["run"]))
            return None

    def _on_start(self, _: None) -> dict[str, bytes] | None:
        """Send a new worker one cassette of each agent and model, whose header names them."""
        folder = self._roots.get("cassettes")
        if folder is None or not folder.is_dir():
            return None
        firsts = (min(each.glob("[!.]*.yaml"), default=None) for each in folder.iterdir())
        return self._read("cassettes", list(filter(None, firsts)))

    def _on_fetch(self, name: str) -> dict[str, bytes]:
        """Send a worker a cassette, and the files of the same name beside it."""
        path = self._path(name)
        return self._read(name.partition("/")[0], list(path.parent.glob(f"{path.stem}.*")))

    def _on_store(self, files: dict[str, bytes | None]) -> None:
        for name, content in files.items():
            path = self._path(name)
            if content is None:
                path.unlink(missing_ok=True)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(path, content)

    def _on_spend(self, dollars: float | None) -> None:
        self._spend.spend(dollars)

    def _on_total(self, _: None) -> tuple[float, bool]:
        return self._spend.read()

    def _read(self, root: str, paths: list[Path]) -> dict[str, bytes]:
        base = self._roots[root]
        return {f"{root}/{p.relative_to(base).as_posix()}": p.read_bytes() for p in paths}

    def _path(self, name: str) -> Path:
        root, *parts = name.split("/")
        path = self._roots.get(root, Path()).joinpath(*parts)
        if root not in self._roots or ".." in path.parts[len(self._roots[root].parts) :]:
            raise OSError(f"a worker sent {name!r}, which is outside the run's folders")
        return path


class RemoteWorkerFiles:
    """A remote worker's temporary folder, which mirrors the controller's files that it needs."""

    def __init__(self, config: pytest.Config, channel: WorkerChannel) -> None:
        self.path, self._channel = Path(tempfile.mkdtemp(prefix="webagent-")), channel
        self._shipped: dict[Path, tuple[int, int]] = {}
        """The time and size of each file that the controller has too."""
        self._lock = threading.RLock()
        config.add_cleanup(lambda: shutil.rmtree(self.path, ignore_errors=True))
        if (samples := channel.ask("start", None)) is not None:
            (self.path / "cassettes").mkdir()
            self._keep(samples)
        self._samples = set(self._shipped)
        if getattr(config.option, "allure_report_dir", None):
            self._take_in_allure()

    def fetch(self, path: Path) -> None:
        """Get a cassette, and its HAR, from the controller."""
        self._keep(self._channel.ask("fetch", self._name(path)) or {})

    def ship(self, part: str = "") -> None:
        """Send the controller what is new, changed or gone in the folder, or in a `part` of it."""
        root = self.path / part
        with self._lock:
            found = (path for path in root.rglob("[!.]*") if path.is_file())
            batch: dict[str, bytes | None] = {}
            for path in sorted({*found, *(p for p in self._shipped if p.is_relative_to(root))}):
                try:
                    if (stamp := _stamp(path)) != self._shipped.get(path):
                        batch[self._name(path)], self._shipped[path] = path.read_bytes(), stamp
                except FileNotFoundError:
                    batch[self._name(path)] = None
                    self._shipped.pop(path, None)
                if sum(len(each or b"") for each in batch.values()) > _BATCH_BYTES:
                    self._channel.ask("store", batch)
                    batch = {}
            if batch:
                self._channel.ask("store", batch)

    def clear(self) -> None:
        """Ship what a test has left, and remove it: the folder does not grow with the run."""
        with self._lock:
            self.ship()
            for path in self._shipped.keys() - self._samples:
                path.unlink()
                del self._shipped[path]
            shutil.rmtree(self.path / "run", ignore_errors=True)

    def _keep(self, files: dict[str, bytes]) -> None:
        with self._lock:
            for name, content in files.items():
                (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                self._shipped[path] = _stamp(path)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.path).as_posix()

    def _take_in_allure(self) -> None:
        """Have Allure write its results into this folder."""
        (folder := self.path / "allure").mkdir()
        redirect_results(folder)


class RemoteSpend(Spend):
    """The run's spending as a remote worker sees it: the controller keeps the total."""

    def __init__(
        self, files: RemoteWorkerFiles, channel: WorkerChannel, limit: float | None
    ) -> None:
        super().__init__(files.path, limit)
        self._files, self._channel = files, channel

    def read(self) -> tuple[float, bool]:
        total, unpriced = self._channel.ask("total", None) or (0.0, False)
        return total, unpriced

    def spend(self, dollars: float | None) -> None:
        self._channel.ask("spend", dollars)
        self._files.ship("run/cassettes")  # The call is safe even if this machine is lost.


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_mtime_ns, status.st_size
