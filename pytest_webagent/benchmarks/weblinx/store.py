"""Where the files are: in a folder laid out as upstream's, or on the Hugging Face hub."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from pytest_webagent.benchmarks.hub import HubDataset
from pytest_webagent.core.ending import Ending
from pytest_webagent.core.errors import EpisodeStop, InputError

HUB = HubDataset("McGill-NLP/weblinx-browsergym", extra="weblinx")
MAX_BYTES = 500_000_000
_METADATA = "metadata.json"


@dataclass(frozen=True)
class Store:
    folder: Path | None
    """The folder, or the metadata file in it."""
    uses_hub: bool
    """For what the folder lacks."""

    def metadata(self) -> Path:
        if self.folder and self.folder.is_file():
            return self.folder
        return self._find(_METADATA)

    def locate(self, demonstration: str) -> Path:
        """Its folder or its archive, which is read in place."""
        return self._find(
            f"demonstrations/{demonstration}", f"demonstrations_zip/{demonstration}.zip"
        )

    def read(self, path: str) -> bytes:
        """`path` is as the metadata has it: the demonstration's name comes first."""
        demonstration, _, member = path.partition("/")
        home = self.locate(demonstration)
        try:
            with (
                (home if home.is_dir() else zipfile.Path(home)).joinpath(member).open("rb") as file
            ):
                content: bytes = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            raise EpisodeStop(Ending.SITE, f"{home} has no {member}") from None
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            message = f"{member} cannot be read from {home}: {error}. Fetch it again"
            raise EpisodeStop(Ending.SITE, message) from None
        if len(content) > MAX_BYTES:
            raise EpisodeStop(Ending.SITE, f"{path} is larger than {MAX_BYTES // 10**6} MB")
        return content

    def _find(self, *names: str) -> Path:
        """The last of `names` is the one on the hub."""
        root = self.folder.parent if self.folder and self.folder.is_file() else self.folder
        for name in names:
            if root and (root / name).exists():
                return root / name
        if self.uses_hub:
            return HUB.file(names[-1])
        raise InputError(
            f"weblinx: there is no {' or '.join(names)} in {root}. Name a copy of "
            f"{HUB.repository} with --webagent-data, or leave that out to use the hub."
        )
