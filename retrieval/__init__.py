"""Protolens: search, label and inspect pictures on your own machine."""

import importlib
from typing import TYPE_CHECKING, Any

from indexers.errors import InputError, LibraryError, ModelError, PictureError, ProtolensError
from indexers.progress import Reporter
from retrieval.library import Library

if TYPE_CHECKING:
    from retrieval.inspection.inspector import Inspector
    from retrieval.inspection.matcher import Matcher

__all__ = [
    "InputError",
    "Inspector",
    "Library",
    "LibraryError",
    "Matcher",
    "ModelError",
    "PictureError",
    "ProtolensError",
    "Reporter",
]


def __getattr__(name: str) -> Any:
    # These bring OpenCV with them, which a search has no use for.
    if name in ("Inspector", "Matcher"):
        return getattr(importlib.import_module(f"retrieval.inspection.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
