"""Small upright JPEGs of pictures, and the library's cache of them."""

import io
import os
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from indexers.catalog.database import THUMBNAILS_FILE, Database
from indexers.decode import Source, read_picture
from indexers.errors import PictureError
from indexers.machine import AnyPath, core_count
from retrieval.arguments import to_places

GRID_SIDE = 320
_SCHEMA = "CREATE TABLE IF NOT EXISTS thumbnails (hash BLOB PRIMARY KEY, jpeg BLOB NOT NULL)"
_FILE = """SELECT hash, size, modified FROM files JOIN pictures ON id = picture
    WHERE folder = ? AND name = ? AND present"""


def thumbnail(source: Source, side: int) -> bytes:
    """A JPEG that fits a square of `side` pixels."""
    image = read_picture(source, side * 3 // 4).image
    image.thumbnail((side, side))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return file.getvalue()


def of_library(
    database: Database, paths: Sequence[AnyPath], side: int | None
) -> list[bytes | None]:
    """A JPEG for each path, or None where it is not a readable picture of the library.

    Those of the usual size are kept by content. The cache is a convenience: if it is locked, full
    or damaged, they are made again.
    """
    places = to_places(paths)
    known = {place: rows[0] for place in places if (rows := database.rows(_FILE, place))}
    found: dict[tuple[bytes, bytes], bytes | None] = {}
    if side is None:
        with suppress(sqlite3.Error), closing(_open(database)) as cache:
            for place, (content, *_) in known.items():
                if row := cache.execute(
                    "SELECT jpeg FROM thumbnails WHERE hash = ?", [content]
                ).fetchone():
                    found[place] = row[0]

    def make(place: tuple[bytes, bytes]) -> bytes | None:
        with suppress(OSError, PictureError):
            status = os.stat(path := os.fsdecode(b"".join(place)))
            # A file that changed since it was indexed is another picture.
            if known[place][1:] in ((status.st_size, status.st_mtime_ns), (None, None)):
                return thumbnail(path, side or GRID_SIDE)
        return None

    if lacking := [place for place in known if place not in found]:
        with ThreadPoolExecutor(core_count()) as pool:
            found.update(zip(lacking, pool.map(make, lacking), strict=True))
        fresh = [(known[place][0], found[place]) for place in lacking if found[place]]
        if side is None and fresh:
            with suppress(sqlite3.Error), closing(_open(database)) as cache, cache:
                cache.executemany("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", fresh)
    return [found.get(place) for place in places]


def _open(database: Database) -> sqlite3.Connection:
    cache = sqlite3.connect(database.folder / THUMBNAILS_FILE, timeout=2)
    cache.execute("PRAGMA synchronous = NORMAL")
    cache.execute(_SCHEMA)
    return cache
