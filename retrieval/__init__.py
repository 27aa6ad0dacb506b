"""Protolens: search, label and inspect pictures on your own machine."""

from indexers.errors import InputError, LibraryError, ModelError, PictureError, ProtolensError
from indexers.progress import Reporter
from retrieval.library import Library

__all__ = [
    "InputError",
    "Library",
    "LibraryError",
    "ModelError",
    "PictureError",
    "ProtolensError",
    "Reporter",
]
