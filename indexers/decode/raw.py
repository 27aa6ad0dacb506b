"""Camera RAW, through LibRaw."""

import io
from contextlib import suppress
from typing import Any, BinaryIO

from PIL import Image

from indexers.decode import exif, pillow
from indexers.decode.frame import Frame, Request
from indexers.errors import PictureError

# LibRaw's `flip` is a bit field: 1 mirrors, 2 flips, 4 transposes.
_ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)
_HEADER_BYTES = 1 << 18


def decode(file: BinaryIO, request: Request) -> Frame:
    """The camera's own preview if it is large enough, or else the developed sensor data."""
    import rawpy

    file.seek(0)
    _, taken = exif.from_block(file.read(_HEADER_BYTES))
    if _is_cut(file):
        raise PictureError("damaged or incomplete (the sensor data is cut short)")
    file.seek(0)
    try:
        with rawpy.imread(file) as sensor:
            size = sensor.sizes.width, sensor.sizes.height
            orientation = _ORIENTATION_OF_FLIP[sensor.sizes.flip & 7]
            preview = None
            with suppress(rawpy.LibRawError, OSError):
                preview = _preview(sensor.extract_thumb(), request)
            taken = taken or (preview and preview.taken) or None
            if preview and min(preview.size) >= min(request.side or min(size), *size):
                return Frame(preview.image, size, orientation, taken, preview.profile)
            request.admit(*size, 14)
            halve = request.side is not None and min(size) >= 2 * request.side
            pixels = sensor.postprocess(use_camera_wb=True, half_size=halve, user_flip=0)
    except rawpy.LibRawError as error:
        reason = error.args[0].decode() if isinstance(error.args[0], bytes) else error
        raise PictureError(f"not a picture in a known format, or damaged ({reason})") from error
    image = Image.fromarray(pixels)
    return Frame(image, size if halve else image.size, orientation, taken)


def _preview(thumbnail: Any, request: Request) -> Frame:
    if isinstance(thumbnail.data, bytes):
        return pillow.decode(io.BytesIO(thumbnail.data), request)
    image = Image.fromarray(thumbnail.data)
    return Frame(image, image.size)


def _is_cut(file: BinaryIO) -> bool:
    """LibRaw pads what is missing. Most RAWs are TIFFs, which say where their data ends."""
    import tifffile

    file.seek(0)
    with suppress(Exception), tifffile.TiffFile(file, name="picture") as tiff:
        pages = [*tiff.pages, *(tiff.pages.first.pages or ())]
        # Some cameras overstate the length, so only a clear shortfall counts.
        ends = (page.dataoffsets[-1] + 0.9 * page.databytecounts[-1] for page in pages)
        return max(ends) > tiff.filehandle.size
    return False
