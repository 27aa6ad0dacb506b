"""Natural groups of rows, and a place on a map for each."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

from prototypes.curation.nearby import nearest_rows, principal_rows
from prototypes.geometry import class_sums, unit_rows

MOST_FOUND = 100
_WIDTH, _SAMPLE, _NEIGHBOURS = 96, 5000, 8
_CLEAR_RISE = 0.08
_ROWS_AT_ONCE = 16_384


def find_groups(
    vectors: np.ndarray, count: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's group; its cosine with the centre; and the centres.

    Ward's method runs on a sample, in which each row is first averaged with its neighbours.
    Without a `count`, the cut with the best silhouette is taken. All rows join the nearest centre.
    """
    rows = principal_rows(vectors, _WIDTH)
    sample = rows[np.random.default_rng(0).permutation(len(rows))[:_SAMPLE]]
    groups = np.zeros(len(sample), int)
    if len(sample) > 1:
        near = nearest_rows(sample, min(_NEIGHBOURS, max(1, len(sample) // 8)))
        smooth = unit_rows(sample + 2 * sample[near].mean(axis=1))
        tree = linkage(smooth, "ward")
        most = max(2, min(MOST_FOUND, len(sample) // 4))
        cuts = [
            fcluster(tree, n, "maxclust") - 1 for n in ([count] if count else range(2, most + 1))
        ]
        scores = np.array([_silhouette(smooth, cut) for cut in cuts])
        groups = cuts[_finest_peak(scores, len(sample))]
    for _ in range(2):
        centres = unit_rows(class_sums(sample, groups, groups.max() + 1))
        groups = (sample @ centres.T).argmax(axis=1)
    groups = np.concatenate(
        [
            (rows[start : start + _ROWS_AT_ONCE] @ centres.T).argmax(axis=1)
            for start in range(0, len(rows), _ROWS_AT_ONCE)
        ]
    )
    used, numbers = np.unique(groups, return_inverse=True)
    return numbers, np.einsum("ij,ij->i", rows, centres[groups]), centres[used]


def _finest_peak(scores: np.ndarray, rows: int) -> int:
    """The best cut, or a finer one that stands well above the dip between them.

    Two or three broad kinds often score best, and hide the groups within them. With few
    `rows`, the scores rise and fall more by chance.
    """
    best = int(scores.argmax())
    rises = scores[best:] - np.minimum.accumulate(scores[best:])
    return best + int(rises.argmax()) if rises.max() >= max(_CLEAR_RISE, rows**-0.5) else best


def _silhouette(rows: np.ndarray, groups: np.ndarray) -> float:
    """Rousseeuw's mean silhouette by cosine distance, which for unit rows needs only group sums."""
    sizes, everyone = np.bincount(groups), np.arange(len(rows))
    totals = sizes - rows @ (np.eye(len(sizes), dtype=rows.dtype)[groups].T @ rows).T
    inside = totals[everyone, groups] / np.maximum(sizes[groups] - 1, 1)
    totals[everyone, groups] = np.inf
    outside = np.minimum((totals / sizes).min(axis=1), 2)
    return float(
        np.mean((sizes[groups] > 1) * (outside - inside) / (np.maximum(inside, outside) + 1e-9))
    )


def map_size(count: int) -> tuple[int, int]:
    """How many cells a map of `count` groups has across and down."""
    across = min(count, int(np.ceil((3 * count) ** 0.5)))
    return across, -(-count // across)


def lay_out(centres: np.ndarray) -> np.ndarray:
    """(groups, 2) places from 0 to 1: the cells of a wide grid, with like groups near each
    other.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist
    from sklearn.manifold import TSNE

    count = len(centres)
    across, down = map_size(count)
    cells = (np.stack(np.divmod(np.arange(across * down), across)[::-1], axis=1) + 0.5) / [
        across,
        down,
    ]
    if count < 5:
        return cells[:count]
    distances = squareform(pdist(centres))
    options = {"metric": "precomputed", "init": "random", "method": "exact", "random_state": 0}
    places = TSNE(perplexity=min(10, count / 3), max_iter=400, **options).fit_transform(distances)
    places = (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-9)
    return cells[linear_sum_assignment(cdist(places, cells, "sqeuclidean"))[1]]
