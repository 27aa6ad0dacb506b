"""Writing vectors as an .npz."""

import os
import zipfile
from pathlib import Path

import numpy as np

from indexers.atomic import replacing
from indexers.catalog import selection, vectors
from indexers.errors import InputError
from retrieval import indexing
from retrieval.workspace import Workspace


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
            hashes=np.array([row[3] for row in rows], "S32"),
            taken=np.array([row[4] for row in rows], "S19"),
            encoder=np.array(encoder),
            model=np.array((encoder == "clip" and database.setting("model")) or ""),
        )
        with (
            zipfile.ZipFile(file, "a") as archive,
            archive.open("vectors.npy", "w", force_zip64=True) as member,
        ):
            done = 0
            for block in vectors.blocks_of(database, encoder, [row[0] for row in rows]):
                if not done:
                    shape = len(rows), block.vectors.shape[1]
                    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
                    np.lib.format.write_array_header_1_0(member, header)
                member.write(block.vectors.tobytes())
                done += len(block.pictures)
                workspace.reporter.progress("Exporting", done, len(rows))
        if done < len(rows):
            raise InputError("Pictures were pruned during the export. Run it again.")
    return len(rows)
