"""Exporting and importing vectors as .npz files."""

import os
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import xxhash

from indexers import faiss_file, identity
from indexers.atomic import replacing
from indexers.catalog import contents, listings, selection, vectors
from indexers.catalog.database import Database
from indexers.encoders import names
from indexers.errors import InputError
from prototypes.geometry import unit_rows
from retrieval import indexing
from retrieval.arguments import to_places
from retrieval.results import ImportReport
from retrieval.workspace import Workspace

_ROWS_PER_TRANSACTION = 5000


def export_vectors(workspace: Workspace, path: Path, encoder: str, roots: list[bytes]) -> int:
    """Write a row for each present file, and return how many."""
    database = workspace.database
    indexing.complete(workspace, encoder, roots, read_new=False)
    where, parameters = selection.Selection(tuple(roots)).clause()
    rows = database.rows(
        f"""SELECT picture, folder, name, lower(hex(hash)), coalesce(taken, '')
        FROM files JOIN pictures ON pictures.id = picture WHERE {where} AND EXISTS
            (SELECT 1 FROM vectors WHERE vectors.picture = pictures.id AND encoder = ?)
        ORDER BY folder, name""",
        [*parameters, encoder],
    )
    if not rows:
        raise InputError("There are no vectors to export. Index a folder first.")
    with replacing(path) as file:
        np.savez(
            file,
            paths=np.array([os.fsdecode(row[1] + row[2]) for row in rows]),
            vectors=vectors.of_pictures(database, encoder, [row[0] for row in rows]).vectors,
            hashes=np.array([row[3] for row in rows], "S32"),
            taken=np.array([row[4] for row in rows], "S19"),
            encoder=np.array(encoder),
            model=np.array((encoder == "clip" and database.setting("model")) or ""),
        )
    return len(rows)


def import_vectors(workspace: Workspace, path: Path, encoder: str | None) -> ImportReport:
    """Store the rows of a file, after checking all of them."""
    arrays = _load(path)
    stated = str(arrays.get("encoder", ""))
    encoder = workspace.check_encoder(encoder or stated or "clip")
    if stated and stated != encoder:
        raise InputError(f"{path} holds {stated} vectors, not {encoder} vectors.")
    paths = [os.fsdecode(name) for name in arrays["paths"].tolist()]
    try:
        hashes = [bytes.fromhex(text) for text in arrays.get("hashes", np.array([])).astype(str)]
        times = [text and datetime.fromisoformat(text).isoformat(" ", "seconds")
                 for text in arrays.get("taken", np.array([])).astype(str)]  # fmt: skip
    except ValueError as error:
        raise InputError(f"{path} has damaged `hashes` or `taken`: {error}.") from error
    if encoder == "clip" and (model := str(arrays.get("model", ""))):
        workspace.require_model(names.full_name(model))
        workspace.clip(names.full_name(model))
    expected = workspace.encoder(encoder).dimensions
    if (width := arrays["vectors"].shape[1]) != expected:
        raise InputError(f"{path} has vectors of {width} numbers, and {encoder} gives {expected}.")

    database, added = workspace.database, 0
    for start in range(0, len(paths), _ROWS_PER_TRANSACTION):
        rows = range(start, min(start + _ROWS_PER_TRANSACTION, len(paths)))
        places = to_places(os.path.join(path.parent, paths[row]) for row in rows)
        keys = hashes[rows.start : rows.stop] or [_identify(b"".join(place)) for place in places]
        block = unit_rows(arrays["vectors"][rows.start : rows.stop])
        with database.transaction():
            for row, place, key, vector in zip(rows, places, keys, block, strict=True):
                picture = _add_file(database, place, key, (times and times[row]) or None)
                added += contents.add_vector(database, encoder, picture, vectors.to_blob(vector))
            listings.distrust(database, {folder for folder, _ in places})
        workspace.reporter.progress("Importing", rows.stop, len(paths))
    faiss_file.refresh(database, encoder)
    return ImportReport(added, len(paths) - added)


def _load(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            wanted = {"paths", "vectors", "hashes", "taken", "encoder", "model"}
            arrays = {name: archive[name] for name in wanted & set(archive)}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not an .npz file of plain arrays: {error}.") from error
    for name, dimensions, kinds, what in (
        ("paths", 1, "US", "a list of strings"),
        ("vectors", 2, "fiu", "a table of numbers, one row a path"),
    ):
        if (
            name not in arrays
            or arrays[name].ndim != dimensions
            or arrays[name].dtype.kind not in kinds
        ):
            raise InputError(f"{path} needs an array `{name}` that is {what}.")
    count = len(arrays["paths"])
    for name in {"vectors", "hashes", "taken"} & set(arrays):
        if arrays[name].shape[:1] != (count,):
            raise InputError(
                f"{path} has {count} paths, but `{name}` has shape {arrays[name].shape}."
            )
    table = arrays["vectors"]
    lengths = np.einsum("ij,ij->i", table, table, dtype=np.float32, casting="unsafe")
    bad = ~np.isfinite(lengths) | (lengths == 0) | (np.char.str_len(arrays["paths"]) == 0)
    if bad.any():
        raise InputError(
            f"Row {bad.argmax()} of {path} ({arrays['paths'][bad.argmax()]}) has no path, or a "
            "vector that is zero or not finite. Nothing was imported."
        )
    return arrays


def _identify(path: bytes) -> bytes:
    """The hash of the content or, for a file that is not on this machine, of the path."""
    if os.path.isfile(path):
        with open(path, "rb") as file:
            return identity.content_hash(file)
    return xxhash.xxh3_128_digest(b"imported\0" + path)


def _add_file(database: Database, place: tuple[bytes, bytes], key: bytes, taken: str | None) -> int:
    picture = contents.picture_id(database, key)
    sql = "UPDATE pictures SET imported = 1, taken = coalesce(taken, ?) WHERE id = ?"
    database.rows(sql, [taken, picture])
    # What a scan has seen at this path is worth more than what the file says of it.
    database.rows(
        """INSERT INTO files (folder, name, picture) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET picture = excluded.picture WHERE size IS NULL""",
        [*place, picture],
    )
    return picture
