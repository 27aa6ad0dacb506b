"""The FAISS file of an encoder: derived from SQLite, never changed, replaced as a whole."""

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from indexers.atomic import replacing
from indexers.catalog.database import Database

if TYPE_CHECKING:
    import numpy as np

# Reading this many rows from SQLite takes less time than importing FAISS.
REBUILD_AFTER = 10_000


class OpenIndex:
    """A mapped file that holds the encoder's rows up to number `last_row`, by picture."""

    def __init__(self, path: os.PathLike[str], last_row: int) -> None:
        import faiss
        import numpy as np

        self.last_row = last_row
        # Python opens the file: FAISS cannot, on Windows, if its path is not ASCII.
        self._mapped = np.memmap(path, np.uint8, "r")
        reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(self._mapped), self._mapped.size)
        self._index = faiss.read_index(reader, faiss.IO_FLAG_MMAP_IFC)

    def search(self, query: "np.ndarray", count: int, among: list[int] | None) -> list[int]:
        """Up to `count` pictures, nearest first."""
        import faiss
        import numpy as np

        allowed = None if among is None else faiss.IDSelectorBatch(np.array(among, np.int64))
        count = min(count, self._index.ntotal)
        _, found = self._index.search(
            query[None], count, params=faiss.SearchParameters(sel=allowed)
        )
        return found[found >= 0].tolist()


def open_index(database: Database, encoder: str) -> OpenIndex | None:
    """The encoder's file. Without a sound one, searches read SQLite and are as exact."""
    if record := _record(database, encoder):
        with suppress(OSError, RuntimeError, ValueError, MemoryError):
            return OpenIndex(database.folder / record["file"], record["last_row"])
    return None


def refresh(database: Database, encoder: str) -> None:
    """Build a new file if enough rows were added or removed, and nobody else is building one."""
    if _changes(database, encoder) < REBUILD_AFTER:
        return
    import filelock

    lock = filelock.FileLock(database.folder / f"{encoder}.lock", blocking=False)
    with suppress(filelock.Timeout), lock:
        if _changes(database, encoder) >= REBUILD_AFTER:
            _build(database, encoder)


def _record(database: Database, encoder: str) -> dict[str, Any] | None:
    """What the catalog says of the file, provided that the file is still as it was written."""
    if stored := database.setting(f"faiss:{encoder}"):
        record = json.loads(stored)
        with suppress(OSError):
            status = (database.folder / record["file"]).stat()
            if [status.st_size, status.st_mtime_ns] == record["stamp"]:
                return record
    return None


def _changes(database: Database, encoder: str) -> int:
    record = _record(database, encoder) or {"last_row": 0, "rows": 0}
    sql = "SELECT count(*) FROM vectors WHERE encoder = ? AND id > ?"
    newer = database.value(sql, [encoder, record["last_row"]])
    removed = record["rows"] + newer - database.value(sql, [encoder, 0])
    return newer + removed


def _build(database: Database, encoder: str) -> None:
    import faiss

    from indexers.catalog import vectors

    last_row = database.value("SELECT max(id) FROM vectors WHERE encoder = ?", [encoder]) or 0
    index = None
    for block in vectors.blocks(database, encoder, until=last_row):
        if index is None:
            flat = "IDMap,Flat"
            index = faiss.index_factory(block.vectors.shape[1], flat, faiss.METRIC_INNER_PRODUCT)
        index.add_with_ids(block.vectors, block.pictures)
    # A new name each time, as Windows will not replace a file that a reader has mapped.
    path = database.folder / f"{encoder}.{os.urandom(4).hex()}.faiss"
    if index is not None:
        with replacing(path) as file:
            faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))
        status = path.stat()
        record = {"file": path.name, "last_row": last_row, "rows": index.ntotal}
        record["stamp"] = [status.st_size, status.st_mtime_ns]
        database.set_setting(f"faiss:{encoder}", json.dumps(record))
    for pattern in (f"{encoder}.*.faiss", f".{encoder}.*.partial"):
        for old in set(database.folder.glob(pattern)) - {path}:
            with suppress(OSError):
                old.unlink()
