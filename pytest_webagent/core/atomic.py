"""Replace a file in one step, so that no reader sees it half written."""

import os
from contextlib import suppress
from pathlib import Path


def write_atomically(
    path: Path, content: str | bytes, *, private: bool = False, durable: bool = False
) -> None:
    """A text gets a line end if it has none. A file that exists keeps its permissions.

    A `private` one only its owner can read. A `durable` one is on the disk before it takes the
    old one's place, so that a power cut leaves one of the two.
    """
    if isinstance(content, str):
        content = content.removesuffix("\n").encode() + b"\n"
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            if not private:
                with suppress(OSError):
                    draft.chmod(path.stat().st_mode & 0o777)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
