"""The `search` job."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from indexers import scan
from indexers.catalog import labels, selection
from indexers.catalog.database import Database
from indexers.catalog.selection import Selection
from indexers.errors import InputError
from indexers.machine import AnyPath
from indexers.neighbours import Neighbours
from retrieval import indexing
from retrieval.arguments import outermost
from retrieval.dates import When, start_of
from retrieval.hits import to_hits
from retrieval.query import Query
from retrieval.relevant import relevant_pictures
from retrieval.results import Hit
from retrieval.spelling import Spelling
from retrieval.workspace import Workspace

Ranking = tuple[Sequence[int], Sequence[float | None]]
_TRIES_UNFILTERED, _QUICK_TO_LIST = 3, 20_000


@dataclass(frozen=True)
class Filters:
    """Which pictures count, as the caller put it. With `scan`, the folders are indexed first."""

    folders: list[AnyPath]
    after: When | None
    before: When | None
    scan: bool
    labels: list[str]
    label_set: str

    def selection(self, database: Database) -> Selection:
        after, before = start_of(self.after), start_of(self.before)
        if after and before and after >= before:
            raise InputError(f"No date is both after {after} and before {before}.")
        # A folder that a scan reached through a link is stored under the link's name.
        typed = (scan.folder_key(os.path.abspath(os.path.expanduser(f))) for f in self.folders)
        folders = tuple({*outermost(self.folders), *typed})
        return Selection(folders, after, before, self._spelt_as_stored(database), self.label_set)

    def _spelt_as_stored(self, database: Database) -> tuple[str, ...]:
        if not self.labels:
            return ()
        spelling = Spelling(labels.names(database, self.label_set))
        return tuple(map(spelling.add, self.labels))


def search(
    workspace: Workspace,
    query: Query,
    filters: Filters,
    encoder: str,
    count: int,
    sort: str,
    relevant: bool,
) -> list[Hit]:
    """The best min(count, eligible) hits; without a query, the newest."""
    database = workspace.database
    chosen, roots = filters.selection(database), outermost(filters.folders)
    query.check(encoder)
    if relevant and not query.texts:
        raise InputError("Only a search with words can tell what is relevant. Add some words.")
    indexing.make_ready(
        workspace, roots, [encoder] if query or (roots and filters.scan) else [], filters.scan
    )
    if not database.value("SELECT 1 FROM vectors LIMIT 1"):
        workspace.reporter.notice("The library is empty. Index a folder first.")
        return []
    if query:
        vector = query.vector(workspace, encoder)
        among = relevant_pictures(workspace, query.texts, chosen) if relevant else None
        rank = _by_score(database, workspace.neighbours(encoder), vector, chosen, among)
    else:
        rank = _by_date(database, chosen)
    # Absent files, filters and RAW twins thin out a ranking, so it is deepened until it is enough.
    depth = min(count + count // 4, 2**40)
    while True:
        pictures, scores = rank(depth)
        hits = to_hits(database, chosen, pictures, scores, count)
        if len(hits) == count or len(pictures) < depth:
            break
        depth *= 8
    if sort == "date":
        hits.sort(key=lambda hit: hit.date or datetime.min, reverse=True)
    return hits


def _by_score(
    database: Database,
    neighbours: Neighbours,
    vector: np.ndarray,
    chosen: Selection,
    eligible: list[int] | None,
) -> Callable[[int], Ranking]:
    """Listing many eligible pictures is slow, so the first rankings try without."""
    tries = itertools.count(1)
    if eligible is None and chosen.folders:
        some = selection.pictures(database, chosen, _QUICK_TO_LIST + 1)
        eligible = some if len(some) <= _QUICK_TO_LIST else None

    def rank(depth: int) -> Ranking:
        nonlocal eligible
        if eligible is None and next(tries) > _TRIES_UNFILTERED:
            eligible = selection.pictures(database, chosen)
        pictures, scores = neighbours.nearest(vector, depth, eligible)
        return pictures.tolist(), scores.clip(-1, 1).tolist()

    return rank


def _by_date(database: Database, chosen: Selection) -> Callable[[int], Ranking]:
    def rank(depth: int) -> Ranking:
        # The app asks for this on every redraw of an empty search.
        newest = functools.partial(selection.newest, database, chosen, depth)
        pictures = database.remember(("newest", chosen, depth), newest)
        return pictures, [None] * len(pictures)

    return rank
