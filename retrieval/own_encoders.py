"""Encoders that a library makes for itself: trained CNNs, and its codebook of visual words."""

import functools
import io
import os
from contextlib import suppress
from typing import Any

import numpy as np

from indexers.catalog.database import Database
from indexers.decode import read_picture
from indexers.encoders import plain
from indexers.encoders.fit import Fit
from indexers.errors import InputError, PictureError
from prototypes import features
from retrieval import archives

_CODEBOOK_PICTURES = 200


def load(database: Database, name: str) -> tuple[dict[str, Any], dict[str, np.ndarray]] | None:
    """The description and arrays of a stored encoder."""
    blob = database.value("SELECT archive FROM encoders WHERE name = ?", [name])
    return archives.read(io.BytesIO(blob), "encoder", name) if blob else None


def store(database: Database, name: str, about: dict[str, Any], arrays: dict[str, Any]) -> None:
    """Store an encoder under a name that no other has. Its vectors then always mean the same."""
    archives.write(file := io.BytesIO(), "encoder", about | {"id": os.urandom(8).hex()}, arrays)
    database.rows("INSERT OR IGNORE INTO encoders VALUES (?, ?)", [name, file.getvalue()])


def identities(database: Database, names: tuple[str, ...]) -> dict[str, str]:
    """What tells these encoders from others of the same name, for those that are the library's."""
    return {name: stored[0]["id"] for name in names if (stored := load(database, name))}


def trained_on(database: Database, names: tuple[str, ...]) -> set[int]:
    """The pictures whose labels these encoders have seen."""
    stored = filter(None, (load(database, name) for name in names))
    hashes = [row.tobytes() for _, arrays in stored for row in arrays.get("hashes", ())]
    return {database.value("SELECT id FROM pictures WHERE hash = ?", [one]) for one in hashes}


def open_encoder(database: Database, name: str) -> plain.PlainEncoder:
    """A classical encoder, or a trained one."""
    fixed = {
        "pixels": features.raw_pixels,
        "histogram": features.colour_histogram,
        "measures": features.region_measures,
    }
    if name in fixed:
        return plain.classical(fixed[name])
    if name == "words" and not load(database, name):
        store(database, name, {}, {"codebook": _learn_codebook(database)})
    stored = load(database, name)
    assert stored
    if name == "words":
        return plain.classical(
            functools.partial(features.bag_of_words, codebook=stored[1]["codebook"])
        )
    return plain.trained(*stored)


def _learn_codebook(database: Database) -> np.ndarray:
    files = database.rows("SELECT folder, name FROM files WHERE present AND problem IS NULL")
    fit, pictures = Fit(features.SIZE, "squash"), []
    for folder, name in files[:: len(files) // _CODEBOOK_PICTURES + 1]:
        with suppress(PictureError):
            pictures.append(fit(read_picture(os.fsdecode(folder + name), 2 * features.SIZE).image))
    if not pictures:
        raise InputError(
            "Visual words are learnt from the library's pictures. Index a folder first."
        )
    return features.learn_codebook(pictures)
