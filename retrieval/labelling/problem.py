"""Setting up a `label` job: its classes, its rule, and the rows to decide."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from indexers.catalog import labels
from indexers.catalog.labels import CLASS
from indexers.decode import Source
from indexers.errors import InputError
from indexers.machine import AnyPath, real_path
from prototypes.decide import Rule
from prototypes.pool import Pool
from retrieval import indexing, own_encoders
from retrieval.arguments import to_path
from retrieval.labelling import lists, statements
from retrieval.labelling.examples import Examples, take_examples
from retrieval.labelling.folder import Files
from retrieval.labelling.saved import Classifier
from retrieval.labelling.space import Features, Space
from retrieval.workspace import Workspace

Classes = dict[str, list[str]]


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


@dataclass(frozen=True)
class Problem:
    """The pool has the folder's pictures, then labelled ones elsewhere, then rows with no picture.

    `given` has the classes of those last rows, and is -1 for the others. A `saved` classifier
    learns from nothing else.
    """

    space: Space
    classes: Classes
    rule: Rule
    pool: Pool
    pictures: np.ndarray
    row_of_path: dict[Path, int]
    given: np.ndarray
    saved: bool


def set_up(
    workspace: Workspace, roots: list[bytes], request: Request, label_set: str, scan: bool
) -> Problem:
    """Check the request, store its examples, and embed what is needed."""
    saved = _load(workspace, request) if request.using else None
    head = saved.rule.head if saved else (request.head or "auto").lower()
    space = Space.choose(workspace, head, saved.encoders if saved else request.encoder)
    request.features.check([head])
    if saved:
        spelling = statements.spelling_of(workspace, label_set)
        classes: Classes = {spelling.add(name): [] for name in saved.classes}
        images: list[tuple[str, Source]] = []
    else:
        classes, images = _gather(space, head, roots, request, label_set)
    priors = lists.read_priors(request.priors, list(classes))
    costs = lists.read_costs(request.costs, list(classes))
    files = Files.under(workspace, roots, space.encoders, scan)
    rule = saved.rule if saved else space.rule(head, classes, request.features)
    rule = replace(
        rule,
        priors=rule.priors if priors is None else priors,
        costs=rule.costs if costs is None else costs,
    )

    inside = files.distinct()
    said = [] if saved else labels.by_people(workspace.database, label_set, CLASS)
    outside = sorted({s.picture for s in said if s.applies and s.label in classes} - set(inside))
    space.complete(outside)
    pictures, rows = space.of_pictures(inside + outside)
    row_of_path = files.rows(pictures)
    space.account_for(len(row_of_path), len(files.paths))
    given, anchors = np.full(len(rows), -1), saved.anchors + len(rows) if saved else None
    if saved:
        rows, given = np.concatenate([rows, saved.rows]), np.concatenate([given, saved.labels])
    elif images:
        rows = np.concatenate([rows, space.of_images([image for _, image in images])])
        given = np.concatenate([given, [list(classes).index(name) for name, _ in images]])
    pool = Pool(rows, anchors)
    return Problem(space, classes, rule, pool, pictures, row_of_path, given, bool(saved))


def remember(workspace: Workspace, roots: list[bytes], label_set: str, classes: Classes) -> None:
    """Keep the classes that these folders were labelled by, for a later run that names none."""
    workspace.database.set_setting(_memory(roots, label_set), json.dumps(classes))


def _memory(roots: list[bytes], label_set: str) -> str:
    return f"classes:{json.dumps([label_set, *map(os.fsdecode, roots)])}"


def _load(workspace: Workspace, request: Request) -> Classifier:
    assert request.using
    if request.classes or request.examples or request.head or request.encoder:
        raise InputError(
            "A saved classifier has its own classes, examples, head and encoder. Leave those out."
        )
    saved = Classifier.load(real_path(request.using))
    if own_encoders.identities(workspace.database, saved.encoders) != saved.own_encoders:
        raise InputError(
            f"{request.using} needs the encoder {', '.join(saved.own_encoders)} of the library "
            "that made it."
        )
    if saved.model:
        workspace.adopt_model(saved.model)
    return saved


def _gather(
    space: Space, head: str, roots: list[bytes], request: Request, label_set: str
) -> tuple[Classes, list[tuple[str, Source]]]:
    """The classes with their prompts, and the examples that have no file."""
    workspace = space.workspace
    spelling = statements.spelling_of(workspace, label_set)
    for root in roots:
        indexing.check_folder(workspace, root)
    classes = lists.read_names(request.classes, spelling, workspace.reporter)
    taken = take_examples(
        workspace,
        request.examples,
        spelling,
        label_set=label_set,
        encoders=space.encoders,
        folders=[to_path(root) for root in roots],
    )
    names = taken.names
    if not classes and not names:
        said = labels.by_people(workspace.database, label_set, CLASS)
        names = sorted({row.label for row in said if row.label and row.applies})
        if space.reads_names(head):
            earlier = json.loads(workspace.database.setting(_memory(roots, label_set)) or "{}")
            classes = {spelling.add(name): prompts for name, prompts in earlier.items()}
    classes |= {name: [] for name in names if name not in classes}
    if not classes:
        raise InputError("There are no classes yet. Give class names, or examples.")
    if len(classes) > lists.MAX_CLASSES:
        raise InputError(f"There are {len(classes):,} classes; the limit is {lists.MAX_CLASSES:,}.")
    return classes, taken.images
