"""The `label` job. A Labeller keeps a folder's vectors in memory, so refitting is quick."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from indexers.catalog import labels
from indexers.catalog.labels import CLASS, MODEL, NONE_OF_THESE, PERSON, Label
from indexers.decode import Source
from indexers.errors import InputError
from indexers.machine import AnyPath, real_path
from prototypes.decide import Decisions, Rule, decide, name_fits
from prototypes.pool import Pool
from prototypes.suggest import most_worth_labelling
from retrieval import indexing, own_encoders
from retrieval.arguments import positive, to_path
from retrieval.labelling import lists, statements
from retrieval.labelling.examples import Examples, take_examples
from retrieval.labelling.folder import Files
from retrieval.labelling.saved import Classifier
from retrieval.labelling.space import Features, Space, remarks
from retrieval.results import Labelled
from retrieval.workspace import Workspace

# A person's answer for a row is a class's number, -1 for "none of these", or this.
_SILENT = -2
# A smaller change of confidence does not get a guess written again.
_WORTH_STORING = 0.05


@dataclass(frozen=True)
class Request:
    """What to label a folder by, as the caller put it."""

    classes: lists.Names | None = None
    examples: Examples | None = None
    head: str | None = None
    encoder: str | Iterable[str] | None = None
    priors: Mapping[str, float] | str | None = None
    costs: lists.Costs | None = None
    using: AnyPath | None = None
    features: Features = field(default_factory=Features)


class Labeller:
    """A folder sorted into classes. After new verdicts have been stored, `refit` learns from
    them.
    """

    def __init__(
        self, workspace: Workspace, roots: list[bytes], request: Request, label_set: str, scan: bool
    ) -> None:
        self._workspace, self._label_set = workspace, label_set
        self._saved = self._load(request) if request.using else None
        head = self._saved.rule.head if self._saved else (request.head or "auto").lower()
        self._space = Space.choose(
            workspace, head, self._saved.encoders if self._saved else request.encoder
        )
        request.features.check([head])
        classes, images = self._gather(roots, request)
        self.classes = list(classes)
        priors = lists.read_priors(request.priors, self.classes)
        costs = lists.read_costs(request.costs, self.classes)
        files = Files.under(workspace, roots, self._space.encoders, scan)
        rule = (
            self._saved.rule if self._saved else self._space.rule(head, classes, request.features)
        )
        self._rule: Rule = replace(
            rule,
            priors=rule.priors if priors is None else priors,
            costs=rule.costs if costs is None else costs,
        )
        self._build_pool(files, images)
        self._by_name = name_fits(self._rule, self._pool)
        self._said: list[Label] | None = None
        self._stored: np.ndarray | None = None
        # Tells whether another Labeller has stored guesses since this one did.
        self._token = os.urandom(8).hex()
        self.refit()

    def refit(self) -> None:
        """Learn from all that people have said so far, and decide every picture again."""
        said = labels.by_people(self._workspace.database, self._label_set, CLASS)
        if said == self._said:
            return
        number_of = {name: number for number, name in enumerate(self.classes)}
        self._labels = self._given.copy()
        self._answers = np.full(len(self._labels), _SILENT)
        ruled_out = None
        for picture, _, _, _, name, applies, _ in said:
            row = self._row_of.get(picture)
            if row is None or (name not in number_of and name != NONE_OF_THESE):
                continue
            if applies:
                self._answers[row] = number_of.get(name, -1)
            elif name in number_of:
                if ruled_out is None:
                    ruled_out = np.zeros((len(self._labels), len(self.classes)), bool)
                ruled_out[row, number_of[name]] = True
        if not self._saved:
            self._labels = np.maximum(self._labels, self._answers)
        self._require_examples(self._labels)
        with remarks(self._workspace.reporter.notice):
            self._decided: Decisions = decide(
                self._rule, self._pool, self._labels, ruled_out, self._by_name, self._answers == -1
            )
        self._said = said

    def results(self, paths: Iterable[Path] | None = None) -> list[Labelled]:
        """A row for each file of the folder, or for some of them."""
        paths = list(self._rows if paths is None else paths)
        rows = np.array([self._rows[path] for path in paths], int)
        answers, decided = self._answers[rows], self._decided
        by_person = answers >= 0
        columns = (
            np.where(by_person, answers, decided.best[rows]),
            np.where(by_person, 1, decided.confidence[rows]),
            self._shown()[rows] >= 0,
            answers > _SILENT,
            by_person | decided.calibrated[rows],
        )
        return [
            Labelled(
                path,
                self.classes[best],
                confidence,
                self.classes[best] if sure else None,
                PERSON if said else MODEL,
                calibrated,
            )
            for path, best, confidence, sure, said, calibrated in zip(
                paths, *(c.tolist() for c in columns), strict=True
            )
        ]

    def suggest(self, count: int = 10) -> list[Labelled]:
        """The pictures whose labels would teach the most, best first."""
        answered = self._answers > _SILENT
        open_rows = np.flatnonzero(~answered[: len(self._path_of)])
        done = np.flatnonzero(answered | (self._labels >= 0))
        doubt = 1 - self._decided.confidence
        picks = most_worth_labelling(
            self._pool, doubt, open_rows, done, positive(count, "The count")
        )
        return self.results(self._path_of[row] for row in picks)

    def counts(self) -> dict[str | None, int]:
        """How many pictures each class has. None counts those that have no label."""
        sizes = np.bincount(
            self._shown()[: len(self._path_of)] + 1, minlength=len(self.classes) + 1
        )
        return dict(zip([None, *self.classes], sizes.tolist(), strict=True))

    def members(
        self, label: str | None, start: int = 0, count: int | None = None
    ) -> list[Labelled]:
        """A class's pictures, or with None the unlabelled: the least sure first, a person's
        last.
        """
        number = -1 if label is None else self.classes.index(label)
        rows = np.flatnonzero(self._shown()[: len(self._path_of)] == number)
        rows = rows[np.lexsort((self._decided.confidence[rows], self._answers[rows] > _SILENT))]
        return self.results(self._path_of[row] for row in rows[start:][:count].tolist())

    def store(self) -> None:
        """Keep the guesses, so that searches and exports see them. Only changes are written."""
        decided = self._decided
        state = np.stack([self._shown(), self._answers, decided.confidence])[
            :, : len(self._path_of)
        ]
        database, last_writer = self._workspace.database, f"guesses:{self._label_set}"
        if self._stored is None or database.setting(last_writer) != self._token:
            self._stored = np.full_like(state, np.inf)
        rows = np.flatnonzero((np.abs(state - self._stored) > _WORTH_STORING).any(axis=0))
        sure = rows[decided.sure[rows]]
        columns = self._pictures[sure], decided.best[sure], decided.confidence[sure]
        guesses = (
            Label(picture, self._label_set, CLASS, MODEL, self.classes[best], True, round(score, 4))
            for picture, best, score in zip(*(column.tolist() for column in columns), strict=True)
        )
        if len(rows):
            pictures = self._pictures[rows].tolist()
            with database.transaction():
                labels.guess(database, self._label_set, CLASS, pictures, guesses)
                database.set_setting(last_writer, self._token)
            self._stored[:, rows] = state[:, rows]

    def save(self, path: AnyPath) -> None:
        """Write the classifier to a file that `using` takes."""
        kept = np.union1d(self._pool.anchors, np.flatnonzero(self._labels >= 0))
        encoders = self._space.encoders
        model = self._workspace.database.setting("model") if "clip" in encoders else None
        rows = (
            self._pool.vectors[kept],
            self._labels[kept],
            np.searchsorted(kept, self._pool.anchors),
        )
        own = own_encoders.identities(self._workspace.database, encoders)
        Classifier(self.classes, encoders, model, own, self._rule, *rows).save(real_path(path))

    def _shown(self) -> np.ndarray:
        """Each row's class, or -1 for none."""
        guessed = np.where(self._decided.sure, self._decided.best, -1)
        return np.where(self._answers > _SILENT, self._answers, guessed)

    def _load(self, request: Request) -> Classifier:
        assert request.using
        if request.classes or request.examples or request.head or request.encoder:
            raise InputError(
                "A saved classifier has its own classes, examples, head and "
                "encoder. Leave those out."
            )
        saved = Classifier.load(real_path(request.using))
        if own_encoders.identities(self._workspace.database, saved.encoders) != saved.own_encoders:
            raise InputError(
                f"{request.using} needs the encoder {', '.join(saved.own_encoders)} of the "
                "library that made it."
            )
        if saved.model:
            self._workspace.adopt_model(saved.model)
        return saved

    def _gather(
        self, roots: list[bytes], request: Request
    ) -> tuple[dict[str, list[str]], list[tuple[str, Source]]]:
        """The classes with their prompts, and the examples that have no file."""
        workspace = self._workspace
        spelling = statements.spelling_of(workspace, self._label_set)
        if self._saved:
            return {spelling.add(name): [] for name in self._saved.classes}, []
        for root in roots:
            indexing.check_folder(workspace, root)
        classes = lists.read_names(request.classes, spelling, workspace.reporter)
        taken = take_examples(
            workspace,
            request.examples,
            spelling,
            label_set=self._label_set,
            encoders=self._space.encoders,
            folders=[to_path(root) for root in roots],
        )
        names = taken.names
        if not classes and not names:
            said = labels.by_people(workspace.database, self._label_set, CLASS)
            names = sorted({row.label for row in said if row.label and row.applies})
        classes |= {name: [] for name in names if name not in classes}
        if not classes:
            raise InputError("There are no classes yet. Give class names, or examples.")
        if len(classes) > lists.MAX_CLASSES:
            raise InputError(
                f"There are {len(classes):,} classes; the limit is {lists.MAX_CLASSES:,}."
            )
        return classes, taken.images

    def _build_pool(self, files: Files, images: list[tuple[str, Source]]) -> None:
        """Rows for the folder's pictures, then labelled pictures elsewhere, then the rest."""
        inside = files.distinct()
        said = (
            []
            if self._saved
            else labels.by_people(self._workspace.database, self._label_set, CLASS)
        )
        wanted = set(self.classes)
        outside = sorted(
            {row.picture for row in said if row.applies and row.label in wanted} - set(inside)
        )
        self._space.complete(outside)
        self._pictures, rows = self._space.of_pictures(inside + outside)
        self._rows = files.rows(self._pictures)
        if not self._rows:
            raise InputError(
                f"None of the pictures has a {self._space.name} vector, or a file to make one from."
            )
        if left_out := len(files.paths) - len(self._rows):
            self._workspace.reporter.notice(
                f"Left out {left_out:,} pictures whose files are not at hand."
            )
        self._path_of = {row: path for path, row in reversed(self._rows.items())}
        self._row_of = {picture: row for row, picture in enumerate(self._pictures.tolist())}
        self._given, anchors = np.full(len(rows), -1), None
        if self._saved:
            anchors = self._saved.anchors + len(rows)
            more = self._saved.rows, self._saved.labels
        elif images:
            given = np.array([self.classes.index(name) for name, _ in images])
            more = self._space.of_images([image for _, image in images]), given
        if self._saved or images:
            rows, self._given = (
                np.concatenate([rows, more[0]]),
                np.concatenate([self._given, more[1]]),
            )
        self._pool = Pool(rows, anchors)

    def _require_examples(self, given: np.ndarray) -> None:
        if self._rule.names is None:
            counts = np.bincount(given[given >= 0], minlength=len(self.classes))
            if not counts.all():
                raise InputError(
                    f"The class {self.classes[counts.argmin()]!r} has no example, and the head "
                    f"{self._rule.head} on {self._space.name} cannot go by its name. Give it one."
                )
