"""Silhouettes: their outer outline, and the tree of the outlines nested in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from prototypes.matchers import chains
from prototypes.matchers.pose import NotFound, Placement, grey

# A tree is the tuple of the trees inside it: a washer is ((),).
Tree = tuple[Any, ...]
# Inner outlines with less than this share of the whole area are specks.
_LEAST_HOLE = 0.002
# What the first missing or extra outline adds to the edit distance. Further ones add less.
_HOLE_COST = 0.04
_LEAST_CONTRAST = 16


@dataclass(frozen=True)
class Silhouette:
    """The largest thing in an image that differs from the colour of its border."""

    contour: np.ndarray
    points: np.ndarray
    code: np.ndarray
    tree: Tree

    @classmethod
    def of(cls, image: np.ndarray) -> "Silhouette":
        levels = grey(image)
        shape = cv2.threshold(levels, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]
        if (
            shape.min() == shape.max()
            or levels[shape > 0].mean() - levels[shape == 0].mean() < _LEAST_CONTRAST
        ):
            raise NotFound("the picture is flat, and has no silhouette")
        corners, rim = (
            shape[[0, 0, -1, -1], [0, -1, 0, -1]],
            np.r_[shape[0], shape[-1], shape[:, 0], shape[:, -1]],
        )
        if corners.mean() + rim.mean() > 1:
            shape = 1 - shape
        contours, hierarchy = cv2.findContours(shape, cv2.RETR_TREE, cv2.CHAIN_APPROX_NONE)
        areas = np.array([cv2.contourArea(contour) for contour in contours])
        if areas.max() < 16:
            raise NotFound("the picture has only specks, and no silhouette")
        large = np.flatnonzero(areas >= _LEAST_HOLE * areas.max())

        def tree(number: int) -> Tree:
            return tuple(sorted(map(tree, large[hierarchy[0, large, 3] == number]), reverse=True))

        contour = contours[areas.argmax()].reshape(-1, 2)
        points = chains.resample(contour)
        return cls(contour, points, chains.chain_code(points), tree(int(areas.argmax())))


def tree_distance(one: Tree | None, other: Tree | None) -> int:
    """How many outlines one tree has and the other lacks. None is an outline that is not there."""
    inside = sum(tree_distance(*pair) for pair in zip_longest(one or (), other or ()))
    return inside + ((one is None) != (other is None))


def distances(shape: Silhouette, others: Sequence[Silhouette]) -> np.ndarray:
    """0 for the same shape, whatever its position, size, rotation or side."""
    holes = np.array([tree_distance(shape.tree, other.tree) for other in others])
    edits = chains.edit_distances(shape.code, np.stack([other.code for other in others]))
    return edits + _HOLE_COST * 2 * holes / (holes + 1)


class ShapeMatcher:
    """Compares each scene's silhouette with the template's. The score is 1 less their distance."""

    def __init__(
        self, template: np.ndarray, mask: np.ndarray | None = None, threshold: float = 0.0
    ) -> None:
        self._size, self._threshold = (template.shape[1], template.shape[0]), threshold
        try:
            self._shape = Silhouette.of(template if mask is None else mask * np.uint8(255))
        except NotFound as error:
            raise ValueError(str(error)) from error

    def find(self, scene: np.ndarray, most: int = 1) -> list[Placement]:
        own, seen = self._shape, Silhouette.of(scene)
        score = 1 - float(distances(own, [seen])[0])
        if score < self._threshold:
            raise NotFound(f"its silhouette scores {score:.3f}, which is under the threshold")
        aligned = chains.alignments(own.code, seen.code[None])[0][0]
        # In the classical 8 directions, where every edit costs 1.
        eighths = [(np.round(code / 4).astype(int) % 8).tolist() for code in (seen.code, *aligned)]
        details = {
            "edit_distance": min(Levenshtein.distance(eighths[0], code) for code in eighths[1:]),
            "match_ratio": chains.match_ratio(own.code, seen.code),
            "degree": chains.degree_of_similarity(own.contour, seen.contour),
            "outlines_differing": tree_distance(own.tree, seen.tree),
        }
        return [Placement(score, _best_similarity(own.points, seen.points), self._size, details)]


def _best_similarity(own: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The least-squares turn, scale and shift from one ring of points to another, at any start."""
    one, other = own - own.mean(), seen - seen.mean()
    accord = np.fft.ifft(np.fft.fft(other) * np.fft.fft(one).conj())
    turn = accord[np.abs(accord).argmax()] / (np.abs(one) ** 2).sum()
    shift = seen.mean() - turn * own.mean()
    return np.array(
        [[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]]
    )


class NearestOutline:
    """Gives an image the class of the prototype whose silhouette is nearest."""

    def fit(self, images: Sequence[np.ndarray], labels: Sequence[Any]) -> Self:
        if len(images) != len(labels) or not len(images):
            raise ValueError(f"There are {len(images)} images and {len(labels)} labels.")
        self.prototypes_, self.labels_ = list(map(Silhouette.of, images)), np.asarray(labels)
        return self

    def predict(self, images: Sequence[np.ndarray]) -> np.ndarray:
        nearest = [distances(Silhouette.of(image), self.prototypes_).argmin() for image in images]
        return self.labels_[nearest]
