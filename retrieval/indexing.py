"""The `index` job: scan, embed what is new, and keep the FAISS shards fresh."""

import functools
import os
from collections.abc import Sequence
from contextlib import closing

from indexers import scan, shards
from indexers.catalog import contents, listings, selection
from indexers.errors import InputError
from indexers.machine import AnyPath
from retrieval.arguments import to_path, to_places
from retrieval.results import IndexReport, Skipped
from retrieval.workspace import ENCODERS, REGIONS, Workspace


def index(
    workspace: Workspace, roots: list[bytes], encoders: Sequence[str], ray: str | None = None
) -> IndexReport:
    """Bring the library up to date with the folders, here or on the Ray cluster at an address."""
    database = workspace.database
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
    embedded = set().union(*(complete(workspace, name, roots, ray=ray) for name in encoders))
    unreadable = [problem for root in roots for problem in contents.problems(database, root)]
    return IndexReport(
        embedded=len(embedded),
        unchanged=max(0, found - len(embedded) - len(unreadable)),
        missing=sum(listings.count_missing(database, root) for root in roots),
        skipped=tuple(Skipped(to_path(path), why) for path, why in sorted(unlisted + unreadable)),
    )


def make_ready(
    workspace: Workspace, roots: list[bytes], encoders: Sequence[str], scan: bool
) -> None:
    """Give another job its vectors. It has no report of its own, so skipped files are notices."""
    if roots and scan:
        for skipped in index(workspace, roots, encoders).skipped:
            workspace.reporter.notice(f"Skipped {skipped.path}: {skipped.reason}")
        return
    for root in roots:
        check_folder(workspace, root)
    for encoder in encoders:
        complete(workspace, encoder, roots, read_new=False)


def complete(
    workspace: Workspace,
    encoder: str,
    roots: list[bytes],
    *,
    read_new: bool = True,
    ray: str | None = None,
) -> set[contents.Job]:
    """Give known files, under the folders or anywhere, the vectors that they lack."""
    database = workspace.database
    jobs = [
        job
        for root in roots or [b""]
        for job in (contents.unread(database, root) if read_new else [])
        + contents.without_vector(database, encoder, root)
    ]
    embedded = _embed(workspace, encoder, jobs, ray)
    if (jobs or read_new) and encoder != REGIONS:
        shards.refresh(database, encoder, workspace.reporter)
    return embedded


def identify(
    workspace: Workspace, paths: Sequence[AnyPath], encoders: Sequence[str]
) -> list[int | None]:
    """Index single files, and give each one's picture, or None where there is none to be had."""
    database, places = workspace.database, to_places(paths)
    distinct = dict.fromkeys(places)
    listings.record_files(database, distinct)
    for encoder in encoders:
        _embed(workspace, encoder, contents.lacking(database, encoder, distinct))
    return selection.pictures_at(database, places)


def _embed(
    workspace: Workspace, name: str, jobs: list[contents.Job], ray: str | None = None
) -> set[contents.Job]:
    if not jobs:
        return set()
    from indexers.embed import store_outcomes
    from indexers.reading import Reader

    database, encoder = workspace.database, workspace.encoder(name)
    if ray is None:
        batches = Reader(encoder, functools.partial(contents.known, database, name)).read(jobs)
    else:
        from indexers import cluster

        plan = cluster.Plan(
            workspace.recipe(name),
            workspace.device != "cpu" and name in ENCODERS,
            *(contents.embedded_hashes(database, name, seen) for seen in (True, False)),
        )
        batches = cluster.read(ray, plan, jobs)
    with closing(batches):
        return store_outcomes(database, name, batches, len(jobs), workspace.reporter)


def check_folder(workspace: Workspace, root: bytes) -> None:
    """A folder must exist, unless the library knows it: then it may just be unplugged."""
    if not os.path.isdir(root) and not listings.knows(workspace.database, root):
        what = "is a file, not a folder" if os.path.exists(root[:-1]) else "does not exist"
        raise InputError(f"{to_path(root)} {what}. Name a folder of pictures.")
