"""Write pictures as a WebM video, with no ffmpeg.

A lossy WebP image is one VP8 key frame, so Pillow can encode, and only the container is left to
write: https://www.matroska.org/technical/elements.html
"""

import io
import struct
from collections.abc import Iterable
from typing import BinaryIO

from PIL import Image, ImageOps

_UNKNOWN_SIZE = b"\x01" + b"\xff" * 7


def write(
    out: BinaryIO, frames: Iterable[tuple[int, bytes]], size: tuple[int, int], duration_ms: int
) -> None:
    """`frames` are images, each with the millisecond at which it appears."""
    out.write(
        _element(0x1A45DFA3, _element(0x4282, b"webm"), _number(0x4287, 2), _number(0x4285, 2))
    )
    out.write(bytes.fromhex("18538067") + _UNKNOWN_SIZE)  # Segment
    start = out.tell()
    writer = [_element(code, b"pytest-webagent") for code in (0x4D80, 0x5741)]
    duration = _element(0x4489, struct.pack(">d", duration_ms))
    out.write(_element(0x1549A966, _number(0x2AD7B1, 1_000_000), duration, *writer))  # Info
    video = _element(0xE0, _number(0xB0, size[0]), _number(0xBA, size[1]))
    ones = [_number(code, 1) for code in (0xD7, 0x73C5, 0x83)]  # Its number, id and type.
    out.write(_element(0x1654AE6B, _element(0xAE, *ones, _element(0x86, b"V_VP8"), video)))
    cues = []
    for at_ms, image in frames:
        place = _element(0xB7, _number(0xF7, 1), _number(0xF1, out.tell() - start))
        cues.append(_element(0xBB, _number(0xB3, at_ms), place))
        block = _element(0xA3, b"\x81\x00\x00\x80", _key_frame(image, size))
        out.write(_element(0x1F43B675, _number(0xE7, at_ms), block))  # Cluster
    out.write(_element(0x1C53BB6B, *cues))
    length = out.tell() - start
    out.seek(start - len(_UNKNOWN_SIZE))
    out.write(_size(length))


def _key_frame(image: bytes, size: tuple[int, int]) -> bytes:
    webp = io.BytesIO()
    picture = ImageOps.pad(Image.open(io.BytesIO(image)).convert("RGB"), size)
    picture.save(webp, "WEBP", quality=70, method=0)
    _, _, chunk = webp.getvalue().partition(b"VP8 ")
    return chunk[4 : 4 + int.from_bytes(chunk[:4], "little")]


def _element(code: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return code.to_bytes((code.bit_length() + 7) // 8) + _size(len(content)) + content


def _number(code: int, value: int) -> bytes:
    return _element(code, value.to_bytes(4))


def _size(length: int) -> bytes:
    return (1 << 56 | length).to_bytes(8)
