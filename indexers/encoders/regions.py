"""The four overlapping corners of a picture, each through another encoder."""

import numpy as np
from PIL import Image

from indexers.encoders.base import Encoder

# Left, top, right and bottom, as shares of the picture.
CORNERS = ((0, 0, 0.6, 0.6), (0.4, 0, 1, 0.6), (0, 0.4, 0.6, 1), (0.4, 0.4, 1, 1))


def corner_boxes(width: int, height: int) -> list[tuple[int, int, int, int]]:
    """The corners in pixels, with right and bottom just outside."""
    return [
        (int(left * width), int(top * height), round(right * width), round(bottom * height))
        for left, top, right, bottom in CORNERS
    ]


class RegionEncoder:
    """An Encoder whose vector is the corners' vectors, end to end."""

    def __init__(self, inner: Encoder) -> None:
        self._inner = inner
        self.dimensions = len(CORNERS) * inner.dimensions
        self.side = inner.side * 5 // 3
        self.batch = max(1, inner.batch // len(CORNERS))

    def fit(self, image: Image.Image) -> np.ndarray:
        # Squeezed to a square and not cropped, so that the corners cover the whole picture.
        square = (self._inner.side * 2 // 3,) * 2
        corners = (image.resize(square, box=box) for box in corner_boxes(*image.size))
        return np.stack([self._inner.fit(corner) for corner in corners])

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        vectors = self._inner.encode(inputs.reshape(-1, *inputs.shape[2:]))
        return vectors.reshape(len(inputs), -1) / np.float32(len(CORNERS) ** 0.5)
