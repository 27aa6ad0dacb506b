"""Finding a textured part from any viewpoint: RootSIFT, the ratio test, and a robust fit.

Where the plain match is weak, tilted views are tried too (ASIFT: Morel and Yu, 2009).
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from prototypes.matchers.pose import NotFound, Placement, grey, project, without_overlaps

FITS = ("similarity", "affine", "projective")
_RATIO = 0.8
_LEAST_INLIERS, _STRONG_INLIERS = 10, 60
_TOLERANCE = 3.0
# Larger images are reduced: SIFT needs about 250 bytes a pixel.
_MOST_PIXELS, _QUICK_PIXELS = 4_000_000, 1_000_000
_MOST_FEATURES = 12_000
# Each tilt, with the number of directions in which it is tried.
_VIEWS = ((2, 5), (4, 10))


class _Features(NamedTuple):
    """`points` has x, y and the direction's tip, which shows the feature's size and angle."""

    points: np.ndarray
    descriptors: np.ndarray


class SiftMatcher:
    """A template, prepared once. A score is inliers / (inliers + 10): 0.5 at the least.

    `quick` works on fewer pixels and tries no tilted views.
    """

    def __init__(
        self,
        template: np.ndarray,
        mask: np.ndarray | None = None,
        fit: str = "projective",
        threshold: float = 0.5,
        *,
        quick: bool = False,
    ) -> None:
        self._quick, self._most_pixels = quick, _QUICK_PIXELS if quick else _MOST_PIXELS
        self._image = grey(template)
        self._mask = np.ones(self._image.shape, np.uint8) if mask is None else mask.astype(np.uint8)
        self._size = self._image.shape[1], self._image.shape[0]
        self._fit, self._threshold = fit, threshold
        self._plain = _detect(self._image, self._mask, np.eye(3), self._most_pixels)
        if len(self._plain.points) < _LEAST_INLIERS:
            raise ValueError("the template is too flat or small for SIFT; try the method ncc")

    @cached_property
    def _tilted(self) -> list[_Features]:
        views = []
        for tilt, directions in _VIEWS:
            for angle in np.arange(directions) * 180 / directions:
                turn = np.vstack([cv2.getRotationMatrix2D((0, 0), angle, 1), [0, 0, 1]])
                corners = Placement(0, turn, self._size).corners
                turn[:2, 2] = -corners.min(axis=0)
                size = tuple(int(side) + 1 for side in np.ptp(corners, axis=0))
                image = cv2.warpAffine(self._image, turn[:2], size, borderMode=cv2.BORDER_REPLICATE)
                mask = cv2.warpAffine(self._mask, turn[:2], size)
                image = cv2.GaussianBlur(image, (0, 1), 0.8 * np.sqrt(tilt**2 - 1))
                squeeze = np.diag([1 / tilt, 1, 1])
                views.append(
                    _detect(
                        image[:, ::tilt].copy(),
                        mask[:, ::tilt].copy(),
                        squeeze @ turn,
                        _QUICK_PIXELS // tilt,
                    )
                )
        return views

    def find(self, scene: np.ndarray, most: int = 100) -> list[Placement]:
        """Up to `most` placements, best first. Raises NotFound, with the reason, for none."""
        seen = _detect(grey(scene), None, np.eye(3), self._most_pixels)
        if len(seen.points) < _LEAST_INLIERS:
            raise NotFound("the scene has too few features: it is blank or blurred")
        tolerance = _TOLERANCE / _reduction(scene, self._most_pixels)
        pairs = _pairs(self._plain, seen)
        found, reason = self._instances(pairs, most, tolerance)
        if not self._quick and (not found or found[0].details["inliers"] < _STRONG_INLIERS):
            pairs = np.concatenate([pairs, *(_pairs(view, seen) for view in self._tilted)])
            more, reason = self._instances(pairs, most, tolerance)
            found = without_overlaps(found + more)
        if not found:
            raise NotFound(reason)
        return found[:most]

    def _instances(
        self, pairs: np.ndarray, most: int, tolerance: float
    ) -> tuple[list[Placement], str]:
        """Fit, set aside the matches inside the outline, and fit again until that fails."""
        found: list[Placement] = []
        reason, setbacks = "too few features match", 0
        while len(pairs) >= _LEAST_INLIERS and len(found) < most and setbacks < 3:
            voters = pairs[_largest_accord(pairs, self._size)] if setbacks == 1 else pairs
            matrix = _robust_fit(voters, self._fit, tolerance)
            if matrix is None:
                reason, setbacks = (
                    "the matches lie on a line, or agree on no placement",
                    setbacks + 1,
                )
                continue
            agree = _inliers(matrix, pairs, tolerance)
            if agree.sum() >= _LEAST_INLIERS:
                again = _robust_fit(
                    pairs[_inliers(matrix, pairs, 2 * tolerance)], self._fit, tolerance
                )
                matrix = matrix if again is None else again
                agree = _inliers(matrix, pairs, tolerance)
            # Several views, and several angles at one spot, can match the same point.
            count = min(
                len(np.unique((pairs[agree, n : n + 2] / 3).round(), axis=0)) for n in (0, 4)
            )
            placement = Placement(
                count / (count + _LEAST_INLIERS), matrix, self._size, {"inliers": count}
            )
            if count < _LEAST_INLIERS or placement.score < self._threshold:
                reason, setbacks = f"only {count} matches agree on a placement", setbacks + 1
            elif flaw := _degeneracy(placement, pairs[agree]):
                reason, setbacks, pairs = flaw, setbacks + 1, pairs[~agree]
            else:
                found.append(placement)
                back = project(np.linalg.inv(matrix), pairs[:, 4:6])
                pairs, setbacks = pairs[((back < 0) | (back >= self._size)).any(axis=1) & ~agree], 0
        return without_overlaps(found), reason


def _reduction(image: np.ndarray, most_pixels: int) -> float:
    return min(1.0, (most_pixels / (image.shape[0] * image.shape[1])) ** 0.5)


def _detect(
    image: np.ndarray, mask: np.ndarray | None, view: np.ndarray, most_pixels: int
) -> _Features:
    """Features of a view, placed in the image that `view` maps from."""
    if (factor := _reduction(image, most_pixels)) < 1:
        image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        mask = None if mask is None else cv2.resize(mask, image.shape[::-1])
        view = (
            np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
            @ view
        )
    detector = cv2.SIFT.create(_MOST_FEATURES, contrastThreshold=0.02, enable_precise_upscale=True)
    keypoints, descriptors = detector.detectAndCompute(image, mask)
    if not keypoints:
        return _Features(np.empty((0, 4)), np.empty((0, 128), np.float32))
    x, y, size, angle = np.array([(*k.pt, k.size, np.radians(k.angle)) for k in keypoints]).T
    ends = np.stack([x, y, x + size * np.cos(angle), y + size * np.sin(angle)], axis=1)
    points = project(np.linalg.inv(view), ends.reshape(-1, 2)).reshape(-1, 4)
    return _Features(points, np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-9)))


def _pairs(template: _Features, scene: _Features) -> np.ndarray:
    """(n, 8) template and scene points. The scene asks, so a part may be there several times."""
    found = [np.empty((0, 8))]
    for start in range(0, len(scene.points) * (len(template.points) > 1), 1024):
        cosines = scene.descriptors[start : start + 1024] @ template.descriptors.T
        rows, best = np.arange(len(cosines)), cosines.argmax(axis=1)
        first = cosines[rows, best]
        cosines[rows, best] = -1
        clear = 1 - first < _RATIO**2 * (1 - cosines.max(axis=1))
        found.append(np.hstack([template.points[best[clear]], scene.points[start + rows[clear]]]))
    return np.concatenate(found)


def _largest_accord(pairs: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The matches whose own size and angle put the template's centre at about one place (Lowe's
    vote). It finds a part whose matches are too small a share of all for RANSAC."""
    start, tip, seen, seen_tip = (pairs[:, n] + 1j * pairs[:, n + 1] for n in (0, 2, 4, 6))
    turn = (seen_tip - seen) / (tip - start)
    centre, reach = seen + turn * (complex(*size) / 2 - start), np.abs(turn) * max(size) / 4
    some = slice(None, None, len(pairs) // 500 + 1)
    accord = np.abs(centre[some, None] - centre) < np.minimum(reach[some, None], reach)
    accord &= np.abs(np.log(turn[some, None] / turn)) < 0.7
    return accord[accord.sum(axis=1).argmax()]


def _robust_fit(pairs: np.ndarray, fit: str, tolerance: float) -> np.ndarray | None:
    if len(pairs) < 4:
        return None
    points = pairs[:, :2].astype(np.float32), pairs[:, 4:6].astype(np.float32)
    if fit == "projective":
        matrix = cv2.findHomography(
            *points, cv2.USAC_MAGSAC, tolerance, maxIters=10_000, confidence=0.999
        )[0]
    else:
        estimate = cv2.estimateAffine2D if fit == "affine" else cv2.estimateAffinePartial2D
        affine = estimate(*points, ransacReprojThreshold=tolerance, maxIters=10_000)[0]
        matrix = None if affine is None else np.vstack([affine, [0, 0, 1]])
    return matrix if matrix is not None and abs(np.linalg.det(matrix)) > 1e-9 else None


def _inliers(matrix: np.ndarray, pairs: np.ndarray, tolerance: float) -> np.ndarray:
    """Matches that land where the matrix says, and at about the size and angle that it says."""
    start, tip = project(matrix, pairs[:, :2]), project(matrix, pairs[:, 2:4])
    turn = ((tip - start) @ [1, 1j]) / ((pairs[:, 6:] - pairs[:, 4:6]) @ [1, 1j])
    return (np.hypot(*(start - pairs[:, 4:6]).T) < tolerance) & (np.abs(np.log(turn + 1e-12)) < 1)


def _degeneracy(placement: Placement, inliers: np.ndarray) -> str | None:
    for points in (inliers[:, :2], inliers[:, 4:6]):
        wide, narrow = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
        if narrow < 0.03 * wide:
            return "the matching points lie on a line"
    edges = np.diff(placement.corners[[0, 1, 2, 3, 0, 1]] @ [1, 1j])
    if not ((edges[1:] * edges[:-1].conj()).imag > 0).all():
        return "the only fit is mirrored or folded"
    return None
