"""Text vectors for class names and for the background words."""

from collections.abc import Mapping, Sequence

import numpy as np
import xxhash

from indexers.cache import Cache
from indexers.catalog.vectors import to_blob
from prototypes.geometry import unit_rows
from retrieval import encoding
from retrieval.vocabulary import BACKGROUND
from retrieval.workspace import Workspace

# Averaging over ways to say it cancels the quirks of each (Radford et al., 2021).
TEMPLATES = (
    "a photo of a {}.",
    "a close-up photo of the {}.",
    "a blurry photo of a {}.",
    "a low resolution photo of the {}.",
    "a good photo of the {}.",
    "a picture of {}.",
    "a cropped photo of a {}.",
    "{}",
)
_NAMES_AT_ONCE = 64


def prompts_for(name: str) -> tuple[str, ...]:
    """The standard prompts for a class name."""
    return tuple(template.format(name.replace("_", " ")) for template in TEMPLATES)


def of_names(workspace: Workspace, names: Mapping[str, Sequence[str]]) -> np.ndarray:
    """A unit vector for each name: from its own prompts or, if it has none, the standard ones."""
    return _prototypes(workspace, [tuple(own) or prompts_for(name) for name, own in names.items()])


def background(workspace: Workspace, *, as_names: bool) -> np.ndarray:
    """The background words, bare like a query or prompted like a class name."""
    # Prompted words cost eight times as much, so a quarter of them must do.
    prompts = [prompts_for(w) for w in BACKGROUND[::4]] if as_names else [(w,) for w in BACKGROUND]
    return _prototypes(workspace, prompts)


def _prototypes(workspace: Workspace, prompts: Sequence[tuple[str, ...]]) -> np.ndarray:
    """For each group of prompts, its mean as a unit vector. They are kept beside the model."""
    cache = Cache(workspace.clip().folder / "names.sqlite")
    key_of = {group: xxhash.xxh3_128_digest(repr(group).encode()) for group in prompts}
    known = cache.get(key_of.values())
    new = [group for group, key in key_of.items() if key not in known]
    for start in range(0, len(new), _NAMES_AT_ONCE):
        workspace.reporter.progress("Reading the names", start, len(new))
        groups = new[start : start + _NAMES_AT_ONCE]
        encoded = encoding.encode_texts(workspace, [text for group in groups for text in group])
        parts = np.split(encoded, np.cumsum([len(group) for group in groups])[:-1])
        made = {
            key_of[group]: to_blob(unit_rows(part.mean(axis=0)))
            for group, part in zip(groups, parts, strict=True)
        }
        cache.put(made)
        known |= made
        workspace.reporter.progress("Reading the names", start + len(groups), len(new))
    return np.stack([np.frombuffer(known[key_of[group]], "<f4") for group in prompts])
