import bz2
import gzip
import io
import lzma
import random
import tarfile
import zipfile
import zlib

import pytest

from pytest_webagent.browser.record import downloads
from pytest_webagent.redaction.mask import Mask

KEY = b"Zq7xK9mPw2Lr5t"


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("folder/"), b"")
        archive.writestr("folder/a.txt", data)
    return packed.getvalue()


def unzipped(data):
    return zipfile.ZipFile(io.BytesIO(data)).read("folder/a.txt")


def tarred(data):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        (info := tarfile.TarInfo("a.txt")).size = len(data)
        archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def untarred(data):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        return archive.extractfile("a.txt").read()


def pdf(data):
    return b"%PDF-1.7\n1 0 obj\nstream\n" + zlib.compress(data * 9) + b"\nendstream"


@pytest.fixture
def keep(tmp_path):
    def keep(data):
        (raw := tmp_path / "raw").write_bytes(data)
        downloads.keep_clean(raw, tmp_path / "out" / "file", Mask({"key": KEY.decode()}, {}))
        [kept] = (tmp_path / "out").iterdir()
        return kept.read_bytes() if kept.name == "file" else kept.read_text()

    return keep


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        *[(module.compress, module.decompress) for module in (gzip, bz2, lzma)],
        *[(bytes, bytes), (zipped, unzipped), (tarred, untarred)],
        (lambda data: zipped(gzip.compress(data)), lambda data: gzip.decompress(unzipped(data))),
        (lambda data: data.decode().encode("utf-16"), lambda data: data.decode("utf-16").encode()),
    ],
)
def test_a_file_loses_its_secret_and_one_without_is_kept_as_it_is(keep, pack, unpack):
    assert unpack(keep(pack(b"caf\xc3\xa9 " + KEY))) == "café {{key}}".encode()
    assert keep(harmless := pack(b"mug")) == harmless


@pytest.mark.parametrize("head", [b"", b"\xff\xfe", b"%PDF-"])
def test_binary_data_is_kept_as_it_is(keep, head):
    for data in (head, head + random.Random(0).randbytes(50_001), pdf(b"mug")):
        assert keep(data) == data


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf(KEY), "compressed part of the PDF"),
        (zipped(KEY)[:-30], "encrypted or damaged"),
        (zipped(b"Rar!\x1a\x07"), "RAR archive"),
        (zipped(zipped(zipped(zipped(zipped(KEY))))), "levels deep"),
        (gzip.compress(bytes(200_000)), "unpacks to over"),
    ],
    ids=["pdf", "damaged", "unreadable", "deep", "large"],
)
def test_a_note_takes_the_place_of_a_file_that_cannot_be_cleaned(keep, monkeypatch, data, cause):
    monkeypatch.setattr(downloads, "_MOST_UNPACKED", 100_000)
    assert cause in keep(data)
