"""Whether two grey pictures coincide once one is laid over the other.

Only fine detail is compared: pictures of like things share their broad shapes, and a change of
colour or tone alters those most.
"""

import functools
import itertools

import cv2
import numpy as np
from scipy.fft import dctn
from scipy.ndimage import gaussian_filter

from prototypes.geometry import unit_rows

SIDE = 128
# The turn that undoes each turn.
UNDOING = np.array([0, 1, 2, 3, 4, 6, 5, 7])
# What a crop may have cut from each of the four sides.
_MARGINS = (0, 0.06, 0.12, 0.18)
_SPANS = np.array([(start, 1 - end) for start, end in itertools.product(_MARGINS, repeat=2)])
_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
_PAIRS_AT_ONCE = 128
_LEAST_OVERLAP = 0.4
# A pair that is further than this below the mark is given up.
_REFINING_GAINS = 0.1


def sketch_detail(sketches: np.ndarray) -> np.ndarray:
    """(n, side, side, 3) tiny pictures to unit rows of their detail; zero for a flat one."""
    side = sketches.shape[1]
    basis = np.eye(side * side, dtype=np.float32).reshape(-1, side, side)
    band = gaussian_filter(basis, (0, 0.6, 0.6)) - gaussian_filter(basis, (0, 2, 2))
    grey = np.einsum("nyxc,c->nyx", sketches, _LUMINANCE, dtype=np.float32)
    rows = grey.reshape(len(sketches), side * side)
    rows -= rows.mean(axis=1, keepdims=True)
    detail = rows @ band.reshape(len(basis), -1)
    # Under a fifth of a grey level is only rounding.
    return unit_rows(detail) * (detail.std(axis=1, keepdims=True) > 0.2)


def turned(pictures: np.ndarray, turn: int) -> np.ndarray:
    """Square pictures in one of their 8 positions, of which 0 is as they lie."""
    pictures = pictures[..., :: -1 if turn & 1 else 1, :: -1 if turn & 2 else 1]
    return pictures.mT if turn & 4 else pictures


def likeness_by_turn(detail: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """(pairs, 8): the correlation of each pair's first with its second in every position."""
    side, result = round(detail.shape[1] ** 0.5), np.empty((len(pairs), 8), np.float32)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        first, second = detail[pairs[some].T].reshape(2, -1, side, side)
        for turn in range(8):
            result[some, turn] = np.einsum("nyx,nyx->n", first, turned(second, turn))
    return result


def spectra(detail: np.ndarray) -> np.ndarray:
    """Unit rows that are the same in all 8 positions, which only negate and transpose a DCT."""
    side = round(detail.shape[1] ** 0.5)
    sizes = abs(dctn(detail.reshape(-1, side, side), axes=(1, 2), norm="ortho")[:, :12, :12])
    down, across = np.triu_indices(12, 1)
    one, other = sizes[:, down, across], sizes[:, across, down]
    return unit_rows(np.sqrt(np.hstack([np.maximum(one, other), np.minimum(one, other)])))


def best_crops(
    detail: np.ndarray, pairs: np.ndarray, turns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each (whole, part): the best correlation of the turned part with a crop of the whole,
    and that crop as shares, [[top, bottom], [left, right]]."""
    side = round(detail.shape[1] ** 0.5)
    cells = np.stack([turned(np.arange(side**2).reshape(side, -1), n).ravel() for n in range(8)])
    zoom = _zooms(side)
    flat, gram = zoom.reshape(len(zoom), -1), (zoom.mT @ zoom).reshape(len(zoom), -1)
    scores, choices = np.empty(len(pairs), np.float32), np.empty(len(pairs), int)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = slice(start, start + _PAIRS_AT_ONCE)
        whole = detail[pairs[some, 0]].reshape(-1, 1, side, side)
        part = detail[pairs[some, 1:], cells[turns[some]]].reshape(whole.shape)
        # A crop is Y·whole·Xᵀ. Its product with the part and its length are linear in X and XᵀX.
        cut = zoom @ whole
        product = (part.mT @ cut).reshape(-1, side * side) @ flat.T
        squares = (cut.mT.copy() @ cut).reshape(-1, side * side) @ gram.T
        table = (product / np.sqrt(np.maximum(squares, 1e-6))).reshape(len(whole), -1)
        scores[some], choices[some] = table.max(axis=1), table.argmax(axis=1)
    return scores, _SPANS[np.stack(np.divmod(choices, len(_SPANS)), axis=1)]


@functools.cache
def _zooms(side: int) -> np.ndarray:
    """(spans, side, side): linear interpolation from a whole line of cells to each span of it."""
    cells = np.arange(side)
    places = _SPANS[:, :1] * side + (cells + 0.5) * np.diff(_SPANS) - 0.5
    return np.maximum(0, 1 - abs(places.clip(0, side - 1)[..., None] - cells)).astype(np.float32)


def coincide(whole: np.ndarray, part: np.ndarray, crop: np.ndarray, least: float) -> bool:
    """Whether the detail of two (SIDE, SIDE) pictures reaches a correlation of `least`.

    If `crop` is not good enough, ECC (Evangelidis and Psarakis, 2008) refines it in two steps.
    """
    (top, bottom), (left, right) = crop
    warp = np.array([[right - left, 0, left * SIDE], [0, bottom - top, top * SIDE]], np.float32)
    whole, part = whole.astype(np.float32), part.astype(np.float32)
    if crop.tolist() == [[0, 1], [0, 1]] and _correlation(whole, part, warp) >= least:
        return True
    stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 2e-3
    for side in (SIDE // 2, SIDE):
        small = (cv2.resize(one, (side, side), None, 0, 0, cv2.INTER_AREA) for one in (part, whole))
        warp[:, 2] *= side / SIDE
        try:
            score, warp = cv2.findTransformECC(
                *map(_detail, small), warp, cv2.MOTION_AFFINE, stop, None, 1
            )
        except cv2.error:  # They do not converge.
            return False
        warp[:, 2] *= SIDE / side
        if score < least - _REFINING_GAINS:
            return False
        if (score := _correlation(whole, part, warp)) >= least or score < least - _REFINING_GAINS:
            break
    return score >= least


def _correlation(whole: np.ndarray, part: np.ndarray, warp: np.ndarray) -> float:
    size, flags = (SIDE, SIDE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(whole, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    common = cv2.warpAffine(np.ones_like(whole), warp, size, flags=flags) > 0.99
    if common.mean() * min(1, np.linalg.det(warp[:, :2])) < _LEAST_OVERLAP:
        return 0.0
    # The root keeps a few strong edges, such as a frame or an outline, from outvoting the rest.
    details = np.stack([_detail(one)[common] for one in (laid, part)])
    one, other = unit_rows(details / np.sqrt(abs(details) + 1))
    return float(one @ other)


def _detail(picture: np.ndarray) -> np.ndarray:
    fine, broad = (cv2.GaussianBlur(picture, (0, 0), sigma) for sigma in (1, 3))
    return fine - broad
