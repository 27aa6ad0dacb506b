"""Storing the rows of a file of vectors."""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import xxhash

from indexers import identity, shards
from indexers.catalog import imports, vectors
from indexers.encoders import names
from indexers.errors import InputError, ModelError, PictureError
from prototypes.geometry import unit_rows
from retrieval import encoding
from retrieval.arguments import to_places
from retrieval.results import ImportReport
from retrieval.vectors.npz import open_npz
from retrieval.vectors.source import Rows, VectorSource
from retrieval.workspace import Workspace, scratch_workspace

# What clip-retrieval runs unless it is told otherwise.
_THEIR_DEFAULT = names.PRESETS["openai"]
_SAMPLES = 5
# One model's vectors for the same input agree far better than this, and two models' far worse.
_SAME_MODEL = 0.8


def import_vectors(
    workspace: Workspace, path: Path, encoder: str | None, folders: list[Path]
) -> ImportReport:
    """Read an .npz or clip-retrieval's output. A stopped import goes on when it is run again."""
    if path.is_dir():
        from retrieval.vectors.clip_retrieval import open_output

        source = open_output(path)
    else:
        source = open_npz(path)
    encoder = workspace.check_encoder(encoder or source.encoder or "clip")
    if source.encoder and source.encoder != encoder:
        raise InputError(f"{path} holds {source.encoder} vectors, not {encoder} vectors.")
    base = _base(source, folders or source.bases)
    if path.is_dir():
        _settle_their_model(workspace, path, source, base)
    elif encoder == "clip" and source.model:
        workspace.adopt_model(names.full_name(source.model))
    if source.width != (expected := workspace.encoder(encoder).dimensions):
        raise InputError(
            f"{path} has vectors of {source.width} numbers, and {encoder} gives {expected}."
        )
    added = skipped = done = 0
    for rows in source.blocks():
        usable = np.flatnonzero(rows.usable()).tolist()
        added += imports.store(workspace.database, encoder, _imported(rows, usable, base))
        skipped, done = skipped + len(rows.paths) - len(usable), done + len(rows.paths)
        workspace.reporter.progress("Importing", done, source.count)
    if skipped:
        workspace.reporter.notice(
            f"Skipped {skipped:,} rows that have no path, or a vector that is zero or not finite."
        )
    shards.refresh(workspace.database, encoder, workspace.reporter)
    return ImportReport(added, source.count - added - skipped, skipped)


def _base(source: VectorSource, bases: list[Path]) -> Path:
    """The first folder under which some of the files are, or else the last."""
    some = [path for rows in islice(source.blocks(), 1) for path in rows.paths[:100]]
    at_hand = (base for base in bases if any(os.path.isfile(base / path) for path in some))
    return next(at_hand, bases[-1])


def _imported(rows: Rows, usable: list[int], base: Path) -> list[imports.Imported]:
    start = os.fspath(base)
    places = to_places(os.path.join(start, rows.paths[row]) for row in usable)
    return [
        imports.Imported(
            *place,
            rows.hashes[row] if rows.hashes else _identify(b"".join(place)),
            (rows.taken[row] or None) if rows.taken else None,
            vectors.to_blob(vector),
        )
        for row, place, vector in zip(usable, places, unit_rows(rows.vectors[usable]), strict=True)
    ]


def _identify(path: bytes) -> bytes:
    """The hash of the content or, for a file that is not on this machine, of the path."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            return identity.content_hash(file)
    return xxhash.xxh3_128_digest(b"imported\0" + path)


def _settle_their_model(workspace: Workspace, path: Path, source: VectorSource, base: Path) -> None:
    """clip-retrieval does not record its model, and many models have vectors of one length."""
    name = workspace.database.setting("model") or workspace.wanted_model or _THEIR_DEFAULT
    advice = "Import into a new library, with --model naming the model that made them."
    # A scratch workspace, so that a refused import leaves a new library free to take another model.
    with scratch_workspace(name, workspace.device, False, workspace.reporter) as trial:
        if source.width != (expected := trial.clip().dimensions):
            raise ModelError(
                f"{path} has vectors of {source.width} numbers, and {name} "
                f"gives {expected}. {advice}"
            )
        cosines = _agreement(trial, path, source, base)
    if cosines and np.median(cosines) < _SAME_MODEL:
        raise ModelError(f"The vectors in {path} were not made by {name}. {advice}")
    if not cosines and not workspace.wanted_model:
        if name != _THEIR_DEFAULT:
            raise ModelError(
                f"Nothing shows that this library's model made the vectors in {path}. If it did, "
                f"add --model {name}."
            )
        workspace.reporter.notice("Taking these for vectors of openai, clip-retrieval's default.")
    workspace.adopt_model(name)


def _agreement(workspace: Workspace, path: Path, source: VectorSource, base: Path) -> list[float]:
    """Cosines of a few of their vectors with ours, for files that are at hand or for captions."""
    from retrieval.vectors.clip_retrieval import captions

    cosines = []
    for rows in islice(source.blocks(), 1):
        usable = np.flatnonzero(rows.usable()).tolist()
        for row in islice((r for r in usable if os.path.isfile(base / rows.paths[r])), _SAMPLES):
            with suppress(PictureError):
                (ours,) = encoding.encode_images(workspace, [base / rows.paths[row]], "clip")
                cosines.append(float(ours @ unit_rows(rows.vectors[row])))
    if cosines:
        return cosines
    texts, theirs = captions(path, _SAMPLES)
    if not texts:
        return []
    ours = encoding.encode_texts(workspace, [text[: encoding.MAX_TEXT_LENGTH] for text in texts])
    return (ours * unit_rows(theirs)).sum(axis=1).tolist()
