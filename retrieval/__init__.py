"""Protolens: search, label and inspect pictures on your own machine."""

import importlib
from typing import TYPE_CHECKING, Any

from indexers.errors import (
    ClusterError,
    InputError,
    LibraryError,
    ModelError,
    PictureError,
    ProtolensError,
)
from indexers.progress import Reporter
from retrieval.library import Library

if TYPE_CHECKING:
    from retrieval.inspection.inspector import Inspector
    from retrieval.inspection.matcher import Matcher
    from retrieval.pixels import classify_pixels

__all__ = [
    "ClusterError",
    "InputError",
    "Inspector",
    "Library",
    "LibraryError",
    "Matcher",
    "ModelError",
    "PictureError",
    "ProtolensError",
    "Reporter",
    "classify_pixels",
]


# These bring OpenCV with them, which a search has no use for.
_ON_DEMAND = {
    "Inspector": "inspection.inspector",
    "Matcher": "inspection.matcher",
    "classify_pixels": "pixels",
}


def __getattr__(name: str) -> Any:
    if name in _ON_DEMAND:
        return getattr(importlib.import_module(f"retrieval.{_ON_DEMAND[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
