"""Finding all the pictures that really match some words."""

import numpy as np

from indexers import neighbours
from indexers.catalog import selection, vectors
from indexers.catalog.selection import Selection
from prototypes.geometry import standing, unit_rows
from prototypes.relevance import cut_off
from retrieval import encoding, wording
from retrieval.workspace import Workspace

_FIRST_DEPTH = 4000
_SAMPLE = 1000


def relevant_pictures(workspace: Workspace, texts: list[str], chosen: Selection) -> list[int]:
    """The selected pictures for which the words stand out."""
    database, eligible = workspace.database, selection.pictures(workspace.database, chosen)
    query = unit_rows(encoding.encode_texts(workspace, texts).sum(axis=0))
    background = wording.background(workspace, as_names=False)

    def standings(pictures: list[int]) -> np.ndarray:
        blocks = vectors.blocks_of(database, "clip", pictures)
        found = [standing(block.vectors, query[None], background)[:, 0] for block in blocks]
        return np.concatenate([np.empty(0), *found])

    typical = standings(eligible[:: len(eligible) // _SAMPLE + 1])
    if not len(typical):
        return []
    # Standing follows the cosine closely, so the ranking is read only as far as it yields hits.
    depth = _FIRST_DEPTH
    while True:
        pictures, _ = neighbours.nearest(database, "clip", query, depth, eligible)
        found = standings(pictures.tolist())
        keep = found >= cut_off(found.max(), float(np.median(typical)))
        if len(pictures) < depth or keep[-depth // 4 :].mean() < 0.01:
            return pictures[keep].tolist()
        depth *= 4
