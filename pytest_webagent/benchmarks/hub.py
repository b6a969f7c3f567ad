"""Files of a data set on the Hugging Face hub, through its own client, cache and login."""

import contextlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pytest_webagent.core.errors import InputError, setting

_INSTEAD = f"name a local copy with {setting('data')}"


@dataclass(frozen=True)
class HubDataset:
    """A data set on the Hugging Face hub, at one revision."""

    repository: str
    revision: str = "main"
    extra: str = "hub"
    """The pip extra that installs the hub's client and all else that the benchmark needs."""

    def file(self, name: str, *, refresh: bool = False) -> Path:
        """Return a file's local path. A cached file needs no request, unless `refresh` is set."""
        try:
            from huggingface_hub import errors, hf_hub_download
        except ImportError:
            raise InputError(
                f"{self.repository} is on the Hugging Face hub. "
                f"Run `pip install 'pytest-webagent[{self.extra}]'`, or {_INSTEAD}."
            ) from None
        download = partial(
            hf_hub_download, self.repository, name, repo_type="dataset", revision=self.revision
        )
        try:
            if not refresh:
                with contextlib.suppress(errors.LocalEntryNotFoundError):
                    return Path(str(download(local_files_only=True)))
            return Path(str(download()))
        except Exception as error:  # Its HTTP library, and so its errors, differ by version.
            raise InputError(f"{self._explain(name, error)}, or {_INSTEAD}.") from None

    def _explain(self, name: str, error: Exception) -> str:
        """Say why a download failed and what the user can do about it."""
        from huggingface_hub import constants, errors

        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        page, log_in = f"{constants.ENDPOINT}/datasets/{self.repository}", "run `hf auth login`"
        if isinstance(cause, errors.GatedRepoError):
            return f"{page} is gated. Accept its terms there, then {log_in} or set HF_TOKEN"
        if isinstance(cause, errors.RevisionNotFoundError):
            return f"{page} has no revision {self.revision!r}. Name another"
        if isinstance(cause, errors.EntryNotFoundError):
            return f"{page} has no file {name!r} at {self.revision}. Name another revision"
        if isinstance(cause, errors.RepositoryNotFoundError) or status in (401, 403):
            return f"{page} is missing or closed to you. Check HF_TOKEN or {log_in}"
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return f"{name} of {self.repository} is not in the cache. Unset HF_HUB_OFFLINE"
        why = " ".join(str(cause or error).split())[:200]
        return f"{name} could not be fetched from {page} ({why}). Try again"
