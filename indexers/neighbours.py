"""Nearest pictures: a FAISS file for most rows, and SQLite for those that are newer than it."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from indexers import faiss_file
from indexers.catalog import vectors
from indexers.catalog.database import Database
from indexers.catalog.vectors import Block

# Fewer candidates than this are quicker to read and score than to filter inside FAISS.
_FEW = 4096


def nearest(
    database: Database, encoder: str, query: np.ndarray, count: int, among: list[int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` pictures nearest to a unit vector and their cosines, best first.

    Fewer come back only if there are no more. With `among`, only those pictures count.
    """
    few = among is not None and len(among) <= max(_FEW, count)
    index = None if few else faiss_file.open_index(database, encoder)
    blocks: Iterable[Block]
    if index is None and among is not None:
        blocks = vectors.blocks_of(database, encoder, among)
    elif index is None:
        blocks = vectors.blocks(database, encoder)
    else:
        newer = vectors.blocks(database, encoder, after=index.last_row)
        shortlist = _shortlist(database, encoder, index, query, count, among)
        blocks = chain([shortlist], newer if among is None else _only(newer, among))
    scored = [(block.pictures, block.vectors @ query) for block in blocks if len(block.pictures)]
    if not scored:
        return np.empty(0, np.int64), np.empty(0, np.float32)
    pictures, scores = map(np.concatenate, zip(*scored, strict=True))
    best = np.lexsort((pictures, -scores))[:count]
    return pictures[best], scores[best]


def _shortlist(
    database: Database,
    encoder: str,
    index: "faiss_file.OpenIndex",
    query: np.ndarray,
    count: int,
    among: list[int] | None,
) -> Block:
    """The file's best pictures with their true vectors, less any that have been pruned since."""
    depth = count
    while True:
        found = index.search(query, depth, among)
        block = vectors.of_pictures(database, encoder, found)
        if len(block.pictures) >= count or len(found) < depth:
            return block
        depth *= 4


def _only(blocks: Iterable[Block], among: list[int]) -> Iterator[Block]:
    allowed = np.array(among)
    for block in blocks:
        keep = np.isin(block.pictures, allowed)
        yield Block(block.pictures[keep], block.vectors[keep])
