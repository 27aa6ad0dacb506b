"""Ranked pictures to hits: one for each picture, however many files hold it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from indexers import scan
from indexers.catalog import labels, selection
from indexers.catalog.database import Database
from indexers.catalog.selection import File, Selection
from indexers.machine import AnyPath
from retrieval.arguments import to_path, to_places
from retrieval.results import Description, Hit, StoredLabel


def to_hits(
    database: Database,
    chosen: Selection,
    pictures: Sequence[int],
    scores: Sequence[float | None],
    limit: int,
) -> list[Hit]:
    """Up to `limit` hits, in order. A RAW is left out where its JPEG stands for it."""
    files_of = defaultdict(list)
    for file in selection.files_of(database, chosen, pictures):
        files_of[file.picture].append(file)
    hits = []
    for picture, score in zip(pictures, scores, strict=True):
        files = files_of[picture]
        twins = [twin for file in files for twin in _twins(database, chosen, file)]
        if files and not (twins and _is_raw(files[0])):
            hits.append(_hit(files, twins, score))
            if len(hits) == limit:
                break
    return hits


def is_twinned_raw(database: Database, chosen: Selection, file: File) -> bool:
    """Whether this is a RAW for which the JPEG beside it stands."""
    return _is_raw(file) and bool(_twins(database, chosen, file))


def _is_raw(file: File) -> bool:
    return scan.suffix(file.name) in scan.RAW_SUFFIXES


def _twins(database: Database, chosen: Selection, file: File) -> list[File]:
    """The JPEG that the camera wrote with this RAW, or the other way round."""
    if not _is_raw(file) and scan.suffix(file.name) not in scan.DEVELOPED_SUFFIXES:
        return []
    endings = scan.DEVELOPED_SUFFIXES if _is_raw(file) else scan.RAW_SUFFIXES
    return [
        other
        for other in selection.namesakes(database, chosen, file)
        if scan.suffix(other.name) in endings
        and other.picture != file.picture
        # Cameras reuse names, so different times mean different shots.
        and (file.date == other.date or not (file.dated_by_camera and other.dated_by_camera))
    ]


def _hit(files: list[File], twins: list[File], score: float | None) -> Hit:
    main = files[0]
    if len(files) > 1:
        main = next((file for file in files if os.path.exists(file.path)), main)
    date = datetime.fromisoformat(main.date) if main.date else None
    source = ("camera" if main.dated_by_camera else "file") if date else None
    copies = dict.fromkeys(to_path(file.path) for file in files + twins if file is not main)
    return Hit(to_path(main.path), score, date, source, tuple(copies))


def describe(database: Database, path: AnyPath, label_set: str) -> Description | None:
    """All that the library knows of the picture at a path."""
    (place,) = to_places([path])
    (picture,) = selection.pictures_at(database, [place])
    files = selection.files_of(database, Selection(), [picture]) if picture else []
    files.sort(key=lambda file: file.path != b"".join(place))
    if not picture or not files:
        return None
    twins = [twin for file in files for twin in _twins(database, Selection(), file)]
    hit = _hit(files, twins, None)
    said = tuple(
        StoredLabel(hit.path, row.label, row.source, row.role, bool(row.applies), row.confidence)
        for row in labels.of_pictures(database, label_set, [picture])
    )
    size = selection.sizes(database, [picture]).get(picture)
    return Description(hit.path, hit.date, hit.date_source, hit.copies, size, said)
