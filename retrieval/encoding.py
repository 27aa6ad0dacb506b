"""Vectors for texts and pictures that callers hand over."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from indexers import identity
from indexers.catalog import selection, vectors
from indexers.errors import InputError
from indexers.machine import core_count
from retrieval.arguments import to_places
from retrieval.workspace import Workspace

if TYPE_CHECKING:
    from indexers.decode import Source

MAX_TEXT_LENGTH = 10_000


def encode_texts(workspace: Workspace, texts: Sequence[str]) -> np.ndarray:
    """(n, dimensions) float32 unit rows."""
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"Expected a text, got {text!r}.")
        if len(text) > MAX_TEXT_LENGTH:
            raise InputError(
                f"A text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}."
            )
    if not texts:
        return np.empty((0, workspace.clip().dimensions), np.float32)
    return workspace.text_encoder()(texts)


def encode_images(workspace: Workspace, sources: "Sequence[Source]", name: str) -> np.ndarray:
    """(n, dimensions) float32 unit rows, computed afresh. Nothing is stored."""
    from concurrent.futures import ThreadPoolExecutor

    from indexers.decode import read_picture

    encoder = workspace.encoder(name)
    # One PIL image may be given twice, and two threads cannot load it at once.
    for source in sources:
        if hasattr(source, "getexif"):
            source.load()  # type: ignore[union-attr]

    def encode(start: int) -> np.ndarray:
        batch = sources[start : start + encoder.batch]
        images = (read_picture(source, encoder.side).image for source in batch)
        return encoder.encode(np.stack([encoder.fit(image) for image in images]))

    with ThreadPoolExecutor(core_count()) as pool:
        batches = list(pool.map(encode, range(0, len(sources), encoder.batch)))
    return np.concatenate([np.empty((0, encoder.dimensions), np.float32), *batches])


def recall_or_encode(workspace: Workspace, sources: "Sequence[Source]", name: str) -> np.ndarray:
    """As `encode_images`, but a file that the library knows does not need the model."""
    stored = [_stored(workspace, source, name) for source in sources]
    unknown = [source for source, vector in zip(sources, stored, strict=True) if vector is None]
    fresh = iter(encode_images(workspace, unknown, name) if unknown else ())
    return np.stack([next(fresh) if vector is None else vector for vector in stored])


def _stored(workspace: Workspace, source: "Source", name: str) -> np.ndarray | None:
    if not isinstance(source, str | os.PathLike):
        return None
    database = workspace.database
    with suppress(OSError), open(os.path.expanduser(source), "rb") as file:
        return vectors.of_content(database, name, identity.content_hash(file))
    # The file is out of reach, but the library may remember it. If not, decoding names the cause.
    (picture,) = selection.pictures_at(database, to_places([source]))
    return next(
        iter(vectors.of_pictures(database, name, [picture] if picture else []).vectors), None
    )
