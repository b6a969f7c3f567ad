"""Keep a downloaded file without the task's secrets, whatever its size, and inside archives too."""

import asyncio
import bz2
import codecs
import gzip
import lzma
import mmap
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import IO, Any

from playwright.async_api import Download

from pytest_webagent.redaction.mask import Mask

NOT_KEPT_SUFFIX = ".not-kept.txt"
_CHUNK = 1 << 20
_DEEPEST = 4
_MOST_UNPACKED = 2 * 10**9
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_UNREADABLE = {
    b"7z\xbc\xaf\x27\x1c": "7z",
    b"Rar!\x1a\x07": "RAR",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"\x04\x22\x4d\x18": "LZ4",
}
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_PDF_STREAM = re.compile(rb"stream\r?\n(?=\x78)")
# zipfile raises RuntimeError for an encrypted member, and for an unknown compression.
_DAMAGED = (zipfile.BadZipFile, tarfile.TarError, lzma.LZMAError, zlib.error, EOFError)
_UNOPENED = (*_DAMAGED, OSError, RuntimeError, ValueError)


class _UncleanableError(Exception):
    """A file may hold a secret that cannot be taken out. The message says why."""


async def keep_download(download: Download, path: Path, secrets: Mapping[str, str]) -> None:
    """Save a download with its secrets masked. A file that cannot be cleaned leaves a note."""
    if not secrets:
        await download.save_as(path)
        return
    with tempfile.TemporaryDirectory(prefix="webagent-") as folder:
        await download.save_as(raw := Path(folder, "download"))
        work = asyncio.create_task(asyncio.to_thread(keep_clean, raw, path, Mask(secrets, {})))
        try:
            await asyncio.shield(work)
        finally:
            # The caller's time limit is for a download that never ends, and this one has ended.
            await work


def keep_clean(raw: Path, path: Path, mask: Mask) -> None:
    """Move `raw` to `path` without the mask's secrets. The folder of `raw` is used for scratch."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        clean = _Cleaner(mask, raw.parent).cleaned(raw, 0)
    except _UncleanableError as error:
        note = f"{path.name} was not kept, because the task has secrets and {error}.\n"
        path.with_name(path.name + NOT_KEPT_SUFFIX).write_text(note, encoding="utf-8")
    else:
        shutil.move(clean, path)


class _Cleaner:
    """Masks the secrets in one download, unpacking and repacking archives in a scratch folder."""

    def __init__(self, mask: Mask, scratch: Path) -> None:
        self._mask, self._scratch = mask, scratch
        self._numbers = count()
        self._unpacked = 0

    def cleaned(self, file: Path, depth: int) -> Path:
        """Return a copy of a file with its secrets masked, or the file itself if it has none."""
        if depth > _DEEPEST:
            raise _UncleanableError(f"it holds archives more than {_DEEPEST} levels deep")
        with file.open("rb") as source:
            head = source.read(512)
        if kind := _by_signature(_UNREADABLE, head):
            raise _UncleanableError(f"a {kind} archive cannot be searched for them")
        try:
            if head.startswith(b"PK\x03\x04"):
                return self._zip(file, depth)
            if head[257:262] == b"ustar":
                return self._tar(file, depth)
            if opener := _by_signature(_COMPRESSED, head):
                return self._compressed(file, head, opener, depth)
        except _UNOPENED:
            raise _UncleanableError("it is an archive that is encrypted or damaged") from None
        if head.startswith(b"%PDF-"):
            self._check_pdf(file)
        if encoding := _by_signature(_WIDE, head):
            with suppress(UnicodeError):  # Binary data can begin with the same two bytes.
                return self._text(file, encoding, "surrogatepass")
        return self._text(file, "utf-8", "surrogateescape")

    def _text(self, file: Path, encoding: str, errors: str) -> Path:
        clean = self._new_path()
        with file.open("rb") as source, clean.open("wb") as target:
            for text in self._mask.hide_stream(
                codecs.iterdecode(_chunks(source), encoding, errors)
            ):
                target.write(text.encode(encoding, errors))
        with file.open("rb") as before, clean.open("rb") as after:
            same = all(chunk == after.read(_CHUNK) for chunk in _chunks(before))
            same = same and not after.read(1)
        if same:
            clean.unlink()
        return file if same else clean

    def _compressed(self, file: Path, head: bytes, opener: Callable[..., Any], depth: int) -> Path:
        with opener(file) as source:
            content, changed = self._member(_chunks(source), depth)
        # The header of a gzip file can hold the name of its content.
        if not (changed or self._mask.shows_secret(head.decode(errors="replace"))):
            return file
        with content.open("rb") as source, opener(clean := self._new_path(), "wb") as target:
            shutil.copyfileobj(source, target)
        return clean

    def _zip(self, file: Path, depth: int) -> Path:
        members = []
        with zipfile.ZipFile(file) as archive:
            changed = self._mask.shows_secret(archive.comment.decode(errors="replace"))
            for info in archive.infolist():
                with archive.open(info) as source:
                    content, masked = self._member(_chunks(source), depth)
                about = f"{info.filename} {info.comment.decode(errors='replace')}"
                changed |= masked or self._mask.shows_secret(about)
                members.append((info, content))
        if not changed:
            return file
        with zipfile.ZipFile(clean := self._new_path(), "w") as archive:
            for info, content in members:
                copy = zipfile.ZipInfo(self._mask.hide(info.filename), info.date_time)
                copy.compress_type, copy.external_attr = info.compress_type, info.external_attr
                copy.file_size = content.stat().st_size
                with content.open("rb") as source, archive.open(copy, "w") as target:
                    shutil.copyfileobj(source, target)
        return clean

    def _tar(self, file: Path, depth: int) -> Path:
        changed = False
        with tarfile.open(file) as archive, tarfile.open(clean := self._new_path(), "w") as target:
            for info in archive:
                source = archive.extractfile(info) if info.isfile() else None
                content, masked = self._member(_chunks(source) if source else (), depth)
                names = info.name, info.linkname
                info.name, info.linkname = map(self._mask.hide, names)
                changed |= masked or names != (info.name, info.linkname)
                info.size, info.pax_headers = content.stat().st_size, {}
                with content.open("rb") as data:
                    target.addfile(info, data)
        return clean if changed else file

    def _check_pdf(self, file: Path) -> None:
        """Refuse a PDF that has a secret in a compressed stream."""
        # A PDF finds its parts by their offsets, so it cannot be rewritten piece by piece.
        with file.open("rb") as source:
            with mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as data:
                starts = [found.end() for found in _PDF_STREAM.finditer(data)]
            _, masked = self._member((c for at in starts for c in _inflated(source, at)), 0)
        if masked:
            raise _UncleanableError("one of them is in a compressed part of the PDF")

    def _member(self, chunks: Iterable[bytes], depth: int) -> tuple[Path, bool]:
        """Unpack and clean one file of an archive. Returns it, and whether it held a secret."""
        with (file := self._new_path()).open("wb") as target:
            for chunk in chunks:
                self._unpacked += target.write(chunk)
                if self._unpacked > _MOST_UNPACKED:
                    raise _UncleanableError(f"it unpacks to over {_MOST_UNPACKED // 10**9} GB")
        clean = self.cleaned(file, depth + 1)
        return clean, clean != file

    def _new_path(self) -> Path:
        return self._scratch / f"part-{next(self._numbers)}"


def _chunks(source: IO[bytes], size: int = _CHUNK) -> Iterator[bytes]:
    return iter(partial(source.read, size), b"")


def _inflated(source: IO[bytes], start: int) -> Iterator[bytes]:
    """Yield the zlib stream at `start` in small pieces, as far as it can be inflated."""
    source.seek(start)
    inflater = zlib.decompressobj()
    yield b"\n"  # A stream's first bytes must not be taken for the signature of an archive.
    with suppress(zlib.error):
        for chunk in _chunks(source, 4096):
            yield inflater.decompress(chunk)
            if inflater.eof:
                break


def _by_signature(table: Mapping[bytes, Any], head: bytes) -> Any:
    """Return the table's value for the signature that a file's `head` starts with, or None."""
    return next((value for start, value in table.items() if head.startswith(start)), None)
