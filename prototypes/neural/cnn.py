"""The default convolutional network, and how pictures are fed to it."""

from dataclasses import dataclass

import cv2
import numpy as np

from prototypes.neural.layers import (
    AveragePool,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    Layer,
    MaxPool,
    Random,
    ReLU,
)
from prototypes.neural.network import Network

HIDDEN = 128
# The most by which a picture is turned (degrees), and scaled, shifted and changed in contrast.
_TURN, _ZOOM, _SHIFT, _CONTRAST = 12, 0.12, 0.08, 0.2
# A picture's own brightness is mostly the lighting, so this share of it is taken out.
_LIGHTING = 0.8


def build(size: int, channels: int, classes: int, random: Random) -> Network:
    """Three or four convolutions that end in 2×2 cells, a hidden layer, and the classes.

    Pooling comes before the ReLU: that gives the same result for a quarter of the work.
    """
    layers: list[Layer] = []
    for filters, window in ((16, 5), (32, 3), (64, 3)):
        layers += [Convolution(channels, filters, window, random, window // 2), MaxPool(), ReLU()]
        channels, size = filters, size // 2
    if size >= 4:
        layers += [Convolution(channels, channels, 3, random, 1), ReLU(), AveragePool(size // 2)]
        size //= size // 2
    layers += [Flatten(), Dense(size * size * channels, HIDDEN, random), ReLU()]
    return Network([*layers, Dropout(0.2), Dense(HIDDEN, classes, random, gain=0.1)])


@dataclass(frozen=True)
class Feeder:
    """Turns uint8 pictures into inputs of about mean 0 and deviation 1, varied while training."""

    mean: float
    deviation: float
    augment: bool = True
    flips: bool = False

    @classmethod
    def fitted(cls, pictures: np.ndarray, augment: bool = True, flips: bool = False) -> "Feeder":
        plain = cls(0, 1)(pictures[:: len(pictures) // 1000 + 1], None)
        return cls(float(plain.mean()), float(plain.std()) + 1e-3, augment, flips)

    def __call__(self, pictures: np.ndarray, random: Random | None) -> np.ndarray:
        if random and self.augment:
            pictures = np.stack([self._vary(picture, random) for picture in pictures])
        x = pictures.astype(np.float32)
        x -= _LIGHTING * x.mean(axis=(1, 2, 3), keepdims=True) + self.mean
        if random and self.augment:
            x *= random.uniform(1 - _CONTRAST, 1 + _CONTRAST, (len(x), 1, 1, 1)).astype("f4")
        return x / self.deviation

    def _vary(self, picture: np.ndarray, random: Random) -> np.ndarray:
        size, (turn, zoom, across, down, flip) = len(picture), random.uniform(-1, 1, 5)
        matrix = cv2.getRotationMatrix2D(((size - 1) / 2,) * 2, _TURN * turn, 1 + _ZOOM * zoom)
        matrix[:, 2] += _SHIFT * size * across, _SHIFT * size * down
        varied = cv2.warpAffine(
            picture, matrix, (size, size), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        return (varied[:, ::-1] if self.flips and flip > 0 else varied).reshape(picture.shape)
