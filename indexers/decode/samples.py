"""Arrays of any depth to 8-bit images."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from indexers.errors import PictureError

_ROWS_AT_ONCE = 256


@dataclass
class Scale:
    """The values that deep pictures show as black and white. The first picture sets them."""

    levels: tuple[float, float] | None = None


def to_image(
    samples: np.ndarray,
    scale: Scale | None = None,
    *,
    alpha: bool | None = None,
    premultiplied: bool = False,
) -> Image.Image:
    """An image from (height, width[, bands]). Of many bands, the first three are shown.

    `alpha` says whether the band after the colours is opacity; by default it is with 2 or 4.
    """
    if samples.ndim not in (2, 3) or samples.size == 0 or samples.dtype.kind not in "buif":
        raise PictureError(
            f"expected numbers of shape (height, width[, bands]), got {samples.dtype} "
            f"{samples.shape}"
        )
    samples = np.atleast_3d(samples)
    bands = samples.shape[2]
    colours = 3 if bands >= 3 else 1
    planes = [to_bytes(samples[..., :colours], scale)]
    mode = "RGB" if colours == 3 else "L"
    if bands > colours and (bands in (2, 4) if alpha is None else alpha):
        planes.append(to_bytes(samples[..., colours : colours + 1]))
        mode += "a" if premultiplied else "A"
    return from_bytes(mode, np.concatenate(planes, axis=2))


def from_bytes(mode: str, samples: np.ndarray) -> Image.Image:
    """An image of the given mode from 8-bit samples."""
    size = samples.shape[1], samples.shape[0]
    return Image.frombytes(mode, size, np.ascontiguousarray(samples).data)


def to_bytes(samples: np.ndarray, scale: Scale | None = None) -> np.ndarray:
    """Scale to 0..255 without clipping, a strip at a time to spare memory."""
    if samples.dtype == np.uint8:
        return samples
    scale = scale or Scale()
    black, white = scale.levels = scale.levels or value_range(samples)
    result = np.empty(samples.shape, np.uint8)
    for top in range(0, len(samples), _ROWS_AT_ONCE):
        rows = slice(top, top + _ROWS_AT_ONCE)
        values = np.nan_to_num(samples[rows].astype(np.float64), nan=black).clip(black, white)
        result[rows] = ((values - black) * (255 / (white - black))).round()
    return result


def value_range(samples: np.ndarray) -> tuple[float, float]:
    """The values to show as black and as white."""
    # Rasters mark "no data" with NaN or with the most extreme value of their type.
    valid = np.abs(samples) < 1e30 if samples.dtype.kind == "f" else np.True_
    if not valid.any():
        return 0.0, 1.0
    first = samples.flat[np.argmax(valid)]
    low = float(samples.min(where=valid, initial=first))
    high = float(samples.max(where=valid, initial=first))
    if samples.dtype.kind == "b":
        return 0.0, 1.0
    if samples.dtype.kind == "f":
        # Resampling overshoots the usual 0..1 a little.
        if low >= -0.1 and high <= 1.1:
            return 0.0, 1.0
        if low >= 0 and 32 < high <= 255:
            return 0.0, 255.0
    elif low >= 0:
        # Sensors put 10, 12 or 14 bits into 16 and seldom say so.
        bits = max(8, int(high).bit_length())
        return 0.0, float(2 ** (bits + bits % 2) - 1)
    low = min(low, 0.0)
    return low, max(high, low + 1e-6)
