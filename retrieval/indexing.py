"""The `index` job: scan, embed what is new, and keep the FAISS file fresh."""

import os

from indexers import faiss_file, scan
from indexers.catalog import contents, listings
from indexers.errors import InputError
from retrieval.arguments import to_path
from retrieval.results import IndexReport, Skipped
from retrieval.workspace import Workspace


def index(workspace: Workspace, roots: list[bytes], encoders: list[str]) -> IndexReport:
    """Bring the library up to date with the folders."""
    database = workspace.database
    encoders = [workspace.check_encoder(name) for name in encoders]
    for root in roots:
        check_folder(workspace, root)
    workspace.settle_named_model()
    unlisted: list[tuple[bytes, str]] = []
    found = 0
    for root in roots:
        if not database.value("SELECT 1 FROM roots WHERE folder = ?", [root]):
            database.rows("INSERT OR IGNORE INTO roots VALUES (?)", [root])
        folders = scan.walk(root, lambda path, reason: unlisted.append((path, reason)))
        found += listings.record(database, root, folders)
    embedded = set().union(*(complete(workspace, name, roots) for name in encoders))
    unreadable = [problem for root in roots for problem in contents.problems(database, root)]
    return IndexReport(
        embedded=len(embedded),
        unchanged=max(0, found - len(embedded) - len(unreadable)),
        missing=sum(listings.count_missing(database, root) for root in roots),
        skipped=tuple(Skipped(to_path(path), why) for path, why in sorted(unlisted + unreadable)),
    )


def update(workspace: Workspace, roots: list[bytes], encoders: list[str]) -> None:
    """Index on behalf of another job, which has no report of its own for skipped files."""
    for skipped in index(workspace, roots, encoders).skipped:
        workspace.reporter.notice(f"Skipped {skipped.path}: {skipped.reason}")


def complete(
    workspace: Workspace, encoder: str, roots: list[bytes], *, read_new: bool = True
) -> set[contents.Job]:
    """Give known files, under the folders or anywhere, the vectors that they lack."""
    database = workspace.database
    jobs = [
        job
        for root in roots or [b""]
        for job in (contents.unread(database, root) if read_new else [])
        + contents.without_vector(database, encoder, root)
    ]
    embedded = set()
    if jobs:
        from indexers.embed import embed

        embedded = embed(database, encoder, workspace.encoder(encoder), jobs, workspace.reporter)
    if jobs or read_new:
        faiss_file.refresh(database, encoder)
    return embedded


def check_folder(workspace: Workspace, root: bytes) -> None:
    """A folder must exist, unless the library knows it: then it may just be unplugged."""
    if not os.path.isdir(root) and not listings.knows(workspace.database, root):
        what = "is a file, not a folder" if os.path.exists(root[:-1]) else "does not exist"
        raise InputError(f"{to_path(root)} {what}. Name a folder of pictures.")
