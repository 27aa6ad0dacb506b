"""The `duplicates` job."""

from collections import defaultdict
from typing import Any

import numpy as np

from indexers.catalog import selection
from indexers.catalog.selection import File, Selection
from retrieval.arguments import to_path
from retrieval.curation.copies import copy_groups
from retrieval.hits import is_twinned_raw
from retrieval.labelling.folder import files_under
from retrieval.results import Duplicates
from retrieval.workspace import Workspace


def duplicates(
    workspace: Workspace, roots: list[bytes], exact: bool, scan: bool
) -> list[Duplicates]:
    """Groups of two files or more, the largest first."""
    database, encoder = workspace.database, workspace.usual_encoder()
    files = files_under(workspace, roots, (encoder,), scan)
    pictures = np.array([file.picture for file in files])
    # A RAW and the camera's JPEG of it are kept on purpose, so the RAW only meets its exact copies.
    chosen = Selection(tuple(roots))
    twinned = [file.picture for file in files if is_twinned_raw(database, chosen, file)]
    groups, compared = -pictures, ~np.isin(pictures, twinned)
    if not exact and compared.any():
        groups[compared] = copy_groups(workspace, pictures[compared].tolist(), encoder)
    members = defaultdict(list)
    for file, group in zip(files, groups.tolist(), strict=True):
        members[group].append(file)
    found = sorted((group for group in members.values() if len(group) > 1), key=len, reverse=True)
    sizes = selection.sizes(database, {file.picture for group in found for file in group})

    def merit(file: File) -> tuple[Any, ...]:
        """The most pixels; then the camera's date, the larger file, the older, the plainer name."""
        width, height = sizes.get(file.picture, (0, 0))
        sql = "SELECT -size, modified FROM files WHERE folder = ? AND name = ?"
        stamp = (value or 0 for value in database.rows(sql, [file.folder, file.name])[0])
        return -width * height, not file.dated_by_camera, *stamp, len(file.path)

    results = []
    for group in found:
        paths = tuple(to_path(file.path) for file in sorted(group, key=merit))
        results.append(Duplicates(paths, paths[0], len({file.picture for file in group}) == 1))
    return results
