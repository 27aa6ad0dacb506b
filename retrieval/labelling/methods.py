"""The part of `Library` that deals with labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from indexers.errors import InputError
from indexers.machine import AnyPath, real_path
from retrieval.arguments import Folders, as_list, one_of, outermost
from retrieval.workspace import Workspace

if TYPE_CHECKING:
    from retrieval.labelling.examples import Examples
    from retrieval.labelling.labeller import Labeller
    from retrieval.labelling.lists import Costs, Names
    from retrieval.labelling.statements import Change
    from retrieval.results import Evaluation, ImportReport, Labelled, StoredLabel, Tagged


class LabellingMethods:
    """Labels live in named sets. Where `folder` is None, the whole library is meant."""

    _workspace: Workspace

    def labeller(
        self,
        folder: Folders | None = None,
        classes: Names | None = None,
        examples: Examples | None = None,
        *,
        head: str | None = None,
        encoder: str | Iterable[str] | None = None,
        priors: Mapping[str, float] | str | None = None,
        costs: Costs | None = None,
        using: AnyPath | None = None,
        standardise: bool = False,
        select: int | None = None,
        label_set: str = "default",
        scan: bool = True,
    ) -> Labeller:
        """Fit a classifier to a folder, and keep it in memory for a round of corrections.

        `classes` is a list of names, a mapping of names to prompts, or the Path of a file.
        `examples` is a mapping of names to pictures, a folder with a subfolder a class, or a table;
        its files are stored as a person's labels. All such labels in the set are learnt from.
        `costs[true][answer]` is the loss of a mistake. `using` is a saved classifier.
        With no classes or examples, it takes the folder's last classes and those that people gave.
        `select` keeps that many strong, uncorrelated features; `standardise` scales each to 1.
        """
        from retrieval.labelling.labeller import Labeller
        from retrieval.labelling.problem import Request
        from retrieval.labelling.space import Features

        request = Request(
            classes, examples, head, encoder, priors, costs, using, Features(standardise, select)
        )
        return Labeller(self._workspace, outermost(folder), request, label_set, scan)

    def label(
        self,
        folder: Folders | None = None,
        classes: Names | None = None,
        examples: Examples | None = None,
        *,
        save: AnyPath | None = None,
        **options: Any,
    ) -> list[Labelled]:
        """Give each file a class, and store the guesses. `options` are those of `labeller`."""
        labeller = self.labeller(folder, classes, examples, **options)
        labeller.store()
        if save:
            labeller.save(save)
        return labeller.results()

    def suggest(
        self,
        folder: Folders | None = None,
        classes: Names | None = None,
        *,
        k: int = 10,
        **options: Any,
    ) -> list[Labelled]:
        """The `k` pictures most worth labelling next. `options` are those of `labeller`."""
        return self.labeller(folder, classes, **options).suggest(k)

    def mark(
        self,
        pictures: AnyPath | Iterable[AnyPath],
        label: str | None = None,
        *,
        verdict: str = "right",
        role: str = "class",
        label_set: str = "default",
    ) -> Change:
        """Store a person's verdict on `label` or, without one, on each picture's present label.

        `verdict` is `right`, `wrong`, `none` (it is in no class) or `clear` (forget its labels).
        `role` is `class` or `tag`.
        """
        from retrieval.labelling import statements

        verdict = one_of(verdict, ("right", "wrong", "none", "clear"), "verdict")
        role = one_of(role, ("class", "tag"), "role")
        if verdict == "none" and (label is not None or role == "tag"):
            raise InputError("The verdict 'none' is about classes, and takes no label.")
        return statements.mark(self._workspace, as_list(pictures), verdict, label, role, label_set)

    def undo(self, change: Change) -> None:
        """Give the pictures of a `mark` the labels that they had before it."""
        from indexers.catalog import labels

        labels.replace(self._workspace.database, change.label_set, change.pictures, change.before)

    def tag(
        self,
        folder: Folders | None = None,
        tags: Names | None = None,
        examples: Examples | None = None,
        *,
        method: str = "regions",
        threshold: float = 0.5,
        label_set: str = "default",
        scan: bool = True,
    ) -> list[Tagged]:
        """Give each file the tags that it or a part of it shows, and store the guesses.

        The method `whole` looks at no parts, and so needs no further embedding. `cooccurrence`
        goes by visual words and examples alone, and needs no model.
        """
        from retrieval.labelling import tagging

        return tagging.tag(
            self._workspace, outermost(folder), tags, examples, method, threshold, label_set, scan
        )

    def evaluate(
        self,
        source: AnyPath | Iterable[StoredLabel],
        *,
        head: str | Iterable[str] = "auto",
        encoder: str | Iterable[str] | None = None,
        classes: Names | None = None,
        split: str | None = None,
        shots: int | None = None,
        test: AnyPath | None = None,
        group: str | None = None,
        folds: int = 5,
        draws: int = 10,
        seed: int = 0,
        standardise: bool = False,
        select: int | None = None,
        report: AnyPath | None = None,
    ) -> list[Evaluation]:
        """Test heads, or `all`, on a folder with a subfolder a class, a table, or `labels()`.

        The best comes first. `split` is `kfold` (the default), `holdout`, `loo`, `bootstrap` or
        `resubstitution`. Rows that share a value in the column `group` stay on one side.
        Several encoders, or `all`, are compared; `a+b` joins two.
        """
        from retrieval.labelling import evaluating
        from retrieval.labelling.space import Features

        plan = evaluating.Plan(
            split, shots, real_path(test) if test else None, group, folds, draws, seed
        )
        results = evaluating.evaluate(
            self._workspace, source, head, encoder, classes, plan, Features(standardise, select)
        )
        if report:
            from retrieval.labelling.report import write_report

            write_report(results, real_path(report))
        return results

    def labels(
        self, folder: Folders | None = None, *, label_set: str = "default", confirmed: bool = False
    ) -> list[StoredLabel]:
        """The stored labels of present files; with `confirmed`, only what people said."""
        from retrieval.labelling import exporting

        rows = exporting.stored_labels(self._workspace, outermost(folder), label_set, confirmed)
        return [row for _, row in rows]

    def label_names(self, *, role: str | None = None, label_set: str = "default") -> list[str]:
        """The classes and tags that a set has, or those of one `role`, in order."""
        from indexers.catalog import labels

        return sorted(labels.names(self._workspace.database, label_set, role), key=str.casefold)

    def import_labels(
        self, source: AnyPath, *, folder: Folders | None = None, label_set: str = "default"
    ) -> ImportReport:
        """Store the labels of a table, whose files may lie under `folder`, or of a folder a
        class.
        """
        from retrieval.labelling import statements

        folders = [real_path(one) for one in as_list(folder)]
        return statements.import_labels(self._workspace, real_path(source), label_set, folders)

    def export_labels(
        self,
        target: AnyPath,
        *,
        form: str = "csv",
        folder: Folders | None = None,
        label_set: str = "default",
        confirmed: bool = False,
        link: bool = False,
        split: Sequence[float] | str | None = None,
    ) -> int:
        """Write labels as a `csv` table, as `folders` by class, or as `xmp` sidecars; count them.

        For folders, `link` makes links in place of copies, and `split` gives the shares of train,
        validation and test.
        """
        from retrieval.labelling import exporting

        form, path = one_of(form, ("csv", "folders", "xmp"), "form"), real_path(target)
        if (link or split) and form != "folders":
            raise InputError("Links and a split are for exporting folders.")
        roots = outermost(folder)
        rows = exporting.stored_labels(self._workspace, roots, label_set, confirmed)
        if not rows:
            raise InputError(
                f"There are no such labels in the set {label_set!r}. Label a folder first."
            )
        if form == "folders":
            return exporting.to_folders(self._workspace, roots, rows, path, link, split)
        if form == "xmp":
            return exporting.to_sidecars(self._workspace, [row for _, row in rows], path)
        return exporting.to_table([row for _, row in rows], path)
