"""The calls that a recording has gathered so far, and their copy on disk."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pytest_webagent.cassettes import file
from pytest_webagent.cassettes.content import as_json, map_text
from pytest_webagent.cassettes.matching import match_key
from pytest_webagent.cassettes.messages import Recording
from pytest_webagent.cassettes.secrets import Secrets


class RecordingBuffer:
    """The calls that an episode has recorded, copied to the file `partial` after each one."""

    def __init__(self, header: Mapping[str, Any], secrets: Secrets, partial: Path | None) -> None:
        self._header, self._secrets, self._partial = header, secrets, partial
        self._calls: dict[int, Recording] = {}
        """The calls by the order of their start, which is steadier than that of their end."""
        self._written: dict[int, bytes] = {}
        self._scrubbed_of: frozenset[str] = frozenset()
        self._failed: dict[int, Recording] = {}

    def carry_over(self, number: int, recording: Recording) -> None:
        """Keep a call that a resumed episode has replayed."""
        self._calls[number] = recording

    def add_failed(self, number: int, recording: Recording) -> None:
        """Keep a failed call for `save`, unless the same request succeeds later in its step.

        A replay then skips the retries that ended well, and repeats what the agent did without.
        """
        self._failed[number] = recording

    def add(self, number: int, recording: Recording) -> None:
        """Keep a live call, and bring the partial file up to date."""
        self._calls[number] = recording
        for earlier, failed in list(self._failed.items()):
            if failed.step == recording.step and match_key(failed) == match_key(recording):
                del self._failed[earlier]
        if self._partial is None:
            return
        # A value can turn out to be a credential after a call that mentions it was written.
        new = [
            each.encode(errors="replace") for each in self._secrets.spellings - self._scrubbed_of
        ]
        leaked = any(secret in text for secret in new for text in self._written.values())
        self._scrubbed_of = self._secrets.spellings
        unwritten = sorted(self._calls.keys() - self._written.keys())
        if leaked or not self._written:
            self._write(self._partial)
        else:
            for each in unwritten:
                file.append(self._partial, self._secrets.recording(self._calls[each]))
        for each in unwritten:
            call = self._calls[each]
            self._written[each] = as_json([call.url, call.content]).encode() + call.response.body

    def save(self, path: Path, steps: Callable[[], Any], *, even_if_empty: bool = False) -> None:
        """Write all the calls to `path` and the partial file, or delete both if there are none."""
        self._calls |= self._failed
        targets = dict.fromkeys([path, self._partial or path])
        if self._calls or even_if_empty:
            self._write(*targets, steps=map_text(steps(), self._secrets.text, keys=True))
        else:
            for target in targets:
                target.unlink(missing_ok=True)

    def _write(self, *paths: Path, steps: Any = ()) -> None:
        calls = [self._secrets.recording(self._calls[number]) for number in sorted(self._calls)]
        header = map_text(dict(self._header), self._secrets.text, keys=True)
        for path in paths:
            file.write(path, header, calls, steps)
