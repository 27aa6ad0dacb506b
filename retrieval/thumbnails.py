"""Small upright JPEGs of pictures, and the library's cache of them."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from indexers.cache import Cache
from indexers.catalog.database import THUMBNAILS_FILE, Database
from indexers.decode import Source, read_picture
from indexers.errors import PictureError
from indexers.machine import AnyPath, core_count
from retrieval.arguments import to_places

GRID_SIDE = 320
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

    Those of the usual size are kept by content.
    """
    places = to_places(paths)
    known = {place: rows[0] for place in places if (rows := database.rows(_FILE, place))}
    cache = Cache(database.folder / THUMBNAILS_FILE)
    cached = {} if side else cache.get(content for content, *_ in known.values())
    found = {place: cached.get(content) for place, (content, *_) in known.items()}

    def make(place: tuple[bytes, bytes]) -> bytes | None:
        with suppress(OSError, PictureError):
            status = os.stat(path := os.fsdecode(b"".join(place)))
            # A file that changed since it was indexed is another picture.
            if known[place][1:] in ((status.st_size, status.st_mtime_ns), (None, None)):
                return thumbnail(path, side or GRID_SIDE)
        return None

    if lacking := [place for place, jpeg in found.items() if not jpeg]:
        with ThreadPoolExecutor(core_count()) as pool:
            found.update(zip(lacking, pool.map(make, lacking), strict=True))
        if not side:
            cache.put({known[place][0]: jpeg for place in lacking if (jpeg := found[place])})
    return [found.get(place) for place in places]
