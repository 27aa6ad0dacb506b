"""Classical descriptions of a (SIZE, SIZE, 3) uint8 picture. They need no weights."""

import cv2
import numpy as np

SIZE = 96
WORDS = 256
_BLOCK = 6
_HUES, _SATURATIONS, _VALUES, _GREYS = 12, 2, 4, 32


def raw_pixels(picture: np.ndarray) -> np.ndarray:
    """A 24×24 copy about its own mean, and a constant so that a flat picture has a direction."""
    small = cv2.resize(picture, (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.append(small - small.mean(), 1)


def colour_histogram(picture: np.ndarray) -> np.ndarray:
    """Square roots of the shares of 32 greys and 96 colours; neighbouring bins are alike."""
    hue, saturation, value = (
        cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL).reshape(-1, 3).T.astype(int)
    )
    shade = (value * _VALUES // 256) * _SATURATIONS + saturation * _SATURATIONS // 256
    bins = np.where(
        saturation < 32, value * _GREYS // 256, _GREYS + shade * _HUES + hue * _HUES // 256
    )
    return np.sqrt(np.bincount(bins, minlength=_GREYS + _HUES * _SATURATIONS * _VALUES) / len(bins))


def region_measures(picture: np.ndarray) -> np.ndarray:
    """Area, outline and moments of the foreground; hue; brightness; texture. Each is about 0..1."""
    from skimage.feature import local_binary_pattern

    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    region = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
    # The foreground is the side of the threshold that has less of the border.
    if np.r_[region[0], region[-1], region[:, 0], region[:, -1]].mean() > 0.5:
        region = 1 - region
    outline = (region - cv2.erode(region, np.ones((3, 3)))).sum() / max(1, region.sum())
    moments = np.abs(cv2.HuMoments(cv2.moments(region))).ravel() ** (
        1 / np.array([1, 2, 3, 3, 6, 4, 6])
    )
    hue, saturation, _ = cv2.cvtColor(picture, cv2.COLOR_RGB2HSV_FULL).reshape(-1, 3).T / 255
    tint = (saturation * np.exp(2j * np.pi * hue)).mean()
    levels = np.percentile(grey, [5, 50, 95]) / 255
    patterns = local_binary_pattern(grey, 8, 1, "uniform").astype(int).ravel()
    return np.concatenate(
        [
            [1, region.mean(), outline, tint.real, tint.imag, saturation.mean(), grey.std() / 64],
            np.tanh(moments),
            levels,
            *(
                _edges(image).mean(axis=(0, 1)) ** 0.5 / 4
                for image in (grey, cv2.pyrDown(cv2.pyrDown(grey)))
            ),
            2 * np.sqrt(np.bincount(patterns, minlength=10) / len(patterns)),
        ]
    )


def blocks(picture: np.ndarray) -> np.ndarray:
    """(256, 7): each block's colour in Lab, and its edge strength in four directions."""
    colour = (cv2.cvtColor(picture, cv2.COLOR_RGB2Lab).astype(np.float32) - 128) / np.array(
        [96, 24, 24], "f4"
    )
    planes, cells = (
        (colour, _edges(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))),
        (SIZE // _BLOCK,) * 2,
    )
    colours, edges = (cv2.resize(plane, cells, interpolation=cv2.INTER_AREA) for plane in planes)
    return np.dstack([colours, np.log1p(edges)]).reshape(-1, 7)


def bag_of_words(picture: np.ndarray, codebook: np.ndarray) -> np.ndarray:
    """Square roots of the shares of the blocks that are nearest to each visual word."""
    nearest = (blocks(picture) @ codebook.T - (codebook**2).sum(axis=1) / 2).argmax(axis=1)
    return np.sqrt(np.bincount(nearest, minlength=WORDS) / len(nearest))


def learn_codebook(pictures: list[np.ndarray]) -> np.ndarray:
    """Up to WORDS visual words, by k-means on the pictures' blocks."""
    from sklearn.cluster import KMeans

    rows = np.unique(np.concatenate(list(map(blocks, pictures))), axis=0)
    return (
        KMeans(min(WORDS, len(rows)), n_init=1, max_iter=30, random_state=0)
        .fit(rows)
        .cluster_centers_
    )


def _edges(grey: np.ndarray) -> np.ndarray:
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 4) for order in ((1, 0), (0, 1)))
    return np.abs(np.dstack([dx, (dx + dy) * 0.707, dy, (dx - dy) * 0.707]))
