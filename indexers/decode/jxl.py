"""JPEG XL. imagecodecs gives only pixels, so the size and EXIF are read here (ISO/IEC 18181)."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from indexers.decode import exif, samples
from indexers.decode.frame import Frame, Request

CODESTREAM = b"\xff\x0a"
CONTAINER = b"\x00\x00\x00\x0cJXL "
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def decode(file: BinaryIO, request: Request) -> Frame:
    """The first frame, which libjxl has already turned upright."""
    import imagecodecs

    data = file.read()
    start, taken = data[:16], None
    if data.startswith(CONTAINER):
        start = b""
        for kind, body in _boxes(memoryview(data)):
            if kind in (b"jxlc", b"jxlp"):
                # Each part of a split codestream begins with its 4-byte number.
                start += bytes(body[4:20] if kind == b"jxlp" else body[:16])
            elif kind == b"Exif":
                _, taken = exif.from_block(bytes(body[4:]))
            elif kind == b"brob" and body[:4] == b"Exif":
                _, taken = exif.from_block(imagecodecs.brotli_decode(body[4:])[4:])
    request.admit(*_size(start), 16)
    image = samples.to_image(imagecodecs.jpegxl_decode(data, index=0), request.scale)
    return Frame(image, image.size, taken=taken)


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        length, kind = struct.unpack_from(">I4s", data)
        header = 8
        if length == 1:
            (length,), header = struct.unpack_from(">Q", data, 8), 16
        end = max(length, header) if length else len(data)
        yield kind, data[header:end]
        data = data[end:]


def _size(codestream: bytes) -> tuple[int, int]:
    bits = int.from_bytes(codestream[2:], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    small = take(1)

    def length() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    height = length()
    if ratio := take(3):
        across, down = _RATIOS[ratio - 1]
        return height * across // down, height
    return length(), height
