"""The `status` and `prune` jobs."""

import functools
import os
from collections.abc import Callable
from contextlib import suppress

from indexers import shards
from indexers.catalog import contents, listings
from indexers.catalog.database import THUMBNAILS_FILE, Database, id_list
from indexers.progress import Reporter
from retrieval.arguments import to_path
from retrieval.results import PruneReport, Skipped, Status
from retrieval.workspace import REGIONS


def status(database: Database) -> Status:
    """Count what the library holds."""

    def count(index: str, condition: str) -> int:
        return database.value(f"SELECT count(*) FROM files INDEXED BY {index} WHERE {condition}")

    files, pictures = database.rows(
        "SELECT count(*), count(DISTINCT picture) FROM files WHERE picture > 0 AND present"
    )[0]
    return Status(
        library=database.folder,
        model=database.setting("model"),
        folders=tuple(to_path(row[0]) for row in database.rows("SELECT folder FROM roots")),
        files=files,
        pictures=pictures,
        waiting=count("files_unread", "unread AND present AND problem IS NULL"),
        missing=count("files_absent", "NOT present"),
        skipped=count("files_with_problem", "problem IS NOT NULL AND present"),
        vectors=dict(database.rows("SELECT encoder, count(*) FROM vectors GROUP BY encoder")),
    )


def skipped(database: Database) -> list[Skipped]:
    """The files that could not be read, with the reasons."""
    return [Skipped(to_path(path), reason) for path, reason in contents.problems(database, b"")]


def prune(
    database: Database, apply: bool, include_offline: bool, reporter: Reporter
) -> PruneReport:
    """Forget absent files, and the pictures that no file holds any more."""
    with database.transaction():
        is_offline = _offline_test([row[0] for row in database.rows("SELECT folder FROM roots")])
        missing = database.rows(
            "SELECT folder, name, coalesce(picture, previous) FROM files WHERE NOT present"
        )
        # A file that has come back since the last scan is not gone.
        returned = {row for row in missing if os.path.exists(row[0] + row[1])}
        absent = [row for row in missing if row not in returned]
        unheld = database.rows(
            """SELECT id, imported,
                EXISTS (SELECT 1 FROM labels WHERE picture = id AND source = 'person')
            FROM pictures
            WHERE NOT EXISTS (SELECT 1 FROM files WHERE picture = id AND present)
                AND id NOT IN (SELECT previous FROM files WHERE previous AND present)"""
        )
        homeless = {row[0] for row in unheld}
        labelled = {picture for picture, _, has_labels in unheld if has_labels}
        imported = {picture for picture, was_imported, _ in unheld if was_imported} - labelled
        offline = {
            picture
            for folder, _, picture in absent
            if picture in homeless and not include_offline and is_offline(folder)
        } - (labelled | imported)
        spared = labelled | imported | offline
        files = [row for row in absent if row[2] not in spared]
        pictures = homeless - spared - {picture for _, _, picture in returned}
        if apply:
            _forget(database, [(folder, name) for folder, name, _ in files], pictures)
    if apply and pictures:
        # What is forgotten leaves no likeness behind. The other thumbnails are made again.
        with suppress(OSError):
            (database.folder / THUMBNAILS_FILE).unlink()
        for (encoder,) in database.rows(
            "SELECT DISTINCT encoder FROM vectors WHERE encoder != ?", [REGIONS]
        ):
            shards.refresh(database, encoder, reporter, pruned=True)
    paths = tuple(to_path(folder + name) for folder, name, _ in files)
    return PruneReport(apply, paths, len(pictures), len(labelled), len(imported), len(offline))


def _forget(database: Database, files: list[tuple[bytes, bytes]], pictures: set[int]) -> None:
    database.many("DELETE FROM files WHERE folder = ? AND name = ?", files)
    listings.distrust(database, {folder for folder, _ in files})
    sql = "DELETE FROM pictures WHERE id IN (SELECT value FROM json_each(?))"
    database.rows(sql, [id_list(pictures)])
    for (root,) in database.rows("SELECT folder FROM roots"):
        if not listings.knows(database, root):
            database.rows("DELETE FROM roots WHERE folder = ?", [root])


def _offline_test(roots: list[bytes]) -> Callable[[bytes], bool]:
    """Tells a folder on an unplugged drive from one whose files were deleted."""

    @functools.cache
    def is_offline(folder: bytes) -> bool:
        try:
            # A mount point without its drive is an empty folder.
            with os.scandir(folder) as children:
                return next(children, None) is None
        except (FileNotFoundError, NotADirectoryError):
            parent = os.path.join(os.path.dirname(folder[:-1]), b"")
            at_top = folder in roots or parent == folder
            return at_top or os.path.islink(folder[:-1]) or is_offline(parent)
        except OSError:
            return True

    return is_offline
