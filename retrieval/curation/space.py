"""Which vectors `cluster` and `audit` work on."""

from collections.abc import Iterable

import numpy as np

from indexers.catalog import contents
from retrieval.labelling.space import Space
from retrieval.workspace import Workspace

# Unasked, DINOv2 is computed only if that takes no more than a few minutes.
_MOST_TO_EMBED = 5000


def rows_of(
    workspace: Workspace, pictures: list[int], encoder: str | Iterable[str] | None
) -> tuple[Space, np.ndarray, np.ndarray]:
    """The named encoders' space or else the best at hand; the pictures it has, and their rows."""
    database, space = workspace.database, Space.choose(workspace, "auto", encoder)
    if encoder or len(contents.unembedded(database, "dinov2", pictures)) <= _MOST_TO_EMBED:
        space.complete(pictures)
    if not encoder and (lacking := contents.unembedded(database, "dinov2", pictures)):
        workspace.reporter.notice(
            f"Going by clip alone, as {len(lacking):,} pictures have no dinov2 vector. "
            "The encoder clip+dinov2 is finer, and computes them."
        )
        space = Space(workspace, ("clip",))
    found, rows = space.of_pictures(pictures)
    space.account_for(len(found), len(pictures))
    return space, found, rows
