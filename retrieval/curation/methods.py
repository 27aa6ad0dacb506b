"""The part of `Library` that cleans a collection."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from indexers.machine import AnyPath, real_path
from retrieval.arguments import Folders, outermost
from retrieval.workspace import Workspace

if TYPE_CHECKING:
    from retrieval.curation.auditing import Pictures
    from retrieval.labelling.lists import Names
    from retrieval.labelling.statements import Change
    from retrieval.results import Audit, Cluster, Duplicates


class CurationMethods:
    """Where `folder` is None, the whole library is meant. No picture is deleted or changed."""

    _workspace: Workspace

    def duplicates(
        self, folder: Folders | None = None, *, exact: bool = False, scan: bool = True
    ) -> list[Duplicates]:
        """Groups of exact and near copies or, with `exact`, of files with the same bytes."""
        from retrieval.curation.duplicates import duplicates

        return duplicates(self._workspace, outermost(folder), exact, scan)

    def cluster(
        self,
        folder: Folders | None = None,
        *,
        k: int | None = None,
        classes: Names | None = None,
        encoder: str | Iterable[str] | None = None,
        scan: bool = True,
        report: AnyPath | None = None,
    ) -> list[Cluster]:
        """Up to `k` natural groups, or as many as suit the pictures, the largest first.

        Each is named by the best of `classes`, or else of some everyday words. `report` is an HTML
        page to write, with a map of the groups.
        """
        from retrieval.curation.clustering import cluster

        groups = cluster(self._workspace, outermost(folder), k, classes, encoder, scan)
        if report:
            from retrieval.curation.report import write_report

            write_report(groups, real_path(report))
        return groups

    def make_class(
        self, group: Cluster, name: str | None = None, *, label_set: str = "default"
    ) -> Change:
        """Give a group's pictures a class: the typical ones as a person's label, the rest as
        guesses. What a person has said of a picture stays."""
        from retrieval.curation.clustering import make_class

        return make_class(self._workspace, group, group.name if name is None else name, label_set)

    def audit(
        self,
        source: Pictures,
        *,
        against: Pictures | None = None,
        encoder: str | Iterable[str] | None = None,
    ) -> Audit:
        """Likely wrong labels and outliers in a folder a class, a table or `labels()`.

        With `against`, also the pictures that are in that set too, and how far the sets differ.
        """
        from retrieval.curation.auditing import audit

        return audit(self._workspace, source, against, encoder)
