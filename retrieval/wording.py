"""Text vectors for class names and for the background words."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import xxhash

from indexers.atomic import replacing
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
_TEXTS_AT_ONCE = 512


def prompts_for(name: str) -> tuple[str, ...]:
    """The standard prompts for a class name."""
    return tuple(template.format(name.replace("_", " ")) for template in TEMPLATES)


def of_names(workspace: Workspace, names: Mapping[str, Sequence[str]]) -> np.ndarray:
    """A unit vector for each name: from its own prompts or, if it has none, the standard ones."""
    return prototypes(workspace, [tuple(own) or prompts_for(name) for name, own in names.items()])


def prototypes(workspace: Workspace, prompts: Sequence[tuple[str, ...]]) -> np.ndarray:
    """For each group of prompts, its mean as a unit vector. Each group is encoded once a
    process.
    """
    known = _known(workspace.clip().name)
    texts = list(dict.fromkeys(text for group in prompts if group not in known for text in group))
    vectors: dict[str, np.ndarray] = {}
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        workspace.reporter.progress("Reading the names", start, len(texts))
        batch = texts[start : start + _TEXTS_AT_ONCE]
        vectors.update(zip(batch, encoding.encode_texts(workspace, batch), strict=True))
        workspace.reporter.progress("Reading the names", start + len(batch), len(texts))
    for group in set(prompts) - known.keys():
        known[group] = unit_rows(np.mean([vectors[text] for text in group], axis=0))
    return np.stack([known[group] for group in prompts])


def background(workspace: Workspace, *, as_names: bool) -> np.ndarray:
    """The background words, bare like a query or prompted like a class name. Kept on disk."""
    # Prompted words cost eight times as much, so a quarter of them must do.
    prompts = [prompts_for(w) for w in BACKGROUND[::4]] if as_names else [(w,) for w in BACKGROUND]
    digest = xxhash.xxh64_hexdigest(repr(prompts).encode())
    path = workspace.clip().folder / f"background-{digest}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    vectors = prototypes(workspace, prompts)
    with suppress(OSError), replacing(path) as file:
        np.save(file, vectors)
    return vectors


@functools.cache
def _known(model: str) -> dict[tuple[str, ...], np.ndarray]:
    return {}
