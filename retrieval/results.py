"""What the library returns."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True)
class Skipped:
    """A file or folder that could not be used."""

    path: Path
    reason: str


@dataclass(frozen=True)
class IndexReport:
    """Counts of files. Moved and copied ones are `unchanged`, as they needed no new vector."""

    embedded: int
    unchanged: int
    missing: int
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True)
class Hit:
    """One picture. `score` is the cosine, or None where there was no query.

    `date_source` is `camera`, or `file` where `date` is only the file's time. `copies` are the
    other files of this picture: exact copies, and the RAW beside a JPEG.
    """

    path: Path
    score: float | None
    date: datetime | None
    date_source: str | None
    copies: tuple[Path, ...]


@dataclass(frozen=True)
class Status:
    """What a library holds. `waiting` files were found by a scan that has not finished."""

    library: Path
    model: str | None
    folders: tuple[Path, ...]
    files: int
    pictures: int
    waiting: int
    missing: int
    skipped: int
    vectors: dict[str, int]


@dataclass(frozen=True)
class PruneReport:
    """What was forgotten or, if not `applied`, what would be."""

    applied: bool
    paths: tuple[Path, ...]
    pictures: int
    spared_labelled: int
    spared_imported: int
    spared_offline: int


@dataclass(frozen=True)
class ImportReport:
    """Rows that were stored, and rows that the library had already."""

    imported: int
    unchanged: int
    skipped: tuple[Skipped, ...] = ()
