"""The vectors that heads work on: one encoder's, or several joined."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from indexers.catalog import contents, selection, vectors
from indexers.decode import Source
from indexers.errors import InputError
from prototypes.classifiers.table import HEADS, LEARNERS
from prototypes.decide import Rule
from retrieval import encoding, indexing, wording
from retrieval.arguments import as_list, one_of, positive
from retrieval.workspace import Workspace

# An encoder's share of a joined cosine, relative to 1 for the others.
_WEIGHTS = {"dinov2": 1.5}


@dataclass(frozen=True)
class Features:
    """Whether to standardise the features, and how many to select, for heads that allow it."""

    standardise: bool = False
    select: int | None = None

    def check(self, heads: Iterable[str]) -> None:
        if self.select is not None:
            positive(self.select, "The number of features to select")
        if (self.standardise or self.select) and not set(heads) & set(LEARNERS):
            raise InputError("auto and zero-shot use all features as they are. Name another head.")


@dataclass(frozen=True)
class Space:
    """Unit rows made of each encoder's vector, weighted and end to end."""

    workspace: Workspace
    encoders: tuple[str, ...]

    @classmethod
    def choose(
        cls, workspace: Workspace, head: str, encoder: str | Iterable[str] | None
    ) -> "Space":
        """The named encoders (`a+b` names two), or those that suit the head."""
        head = one_of(head, HEADS, "head")
        named = [workspace.check_encoder(n) for typed in as_list(encoder) for n in typed.split("+")]
        encoders = sorted(set(named)) or (["clip"] if head == "zero-shot" else ["clip", "dinov2"])
        if head == "zero-shot" and "clip" not in encoders:
            raise InputError(f"The zero-shot head needs clip: {'+'.join(encoders)} knows no words.")
        return cls(workspace, tuple(encoders))

    @property
    def name(self) -> str:
        return "+".join(self.encoders)

    def of_pictures(self, pictures: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Those of the pictures that every encoder has a vector for, in order, and their rows."""
        parts = [vectors.of_pictures(self.workspace.database, self.encoders[0], list(pictures))]
        for name in self.encoders[1:]:
            parts.append(
                vectors.of_pictures(self.workspace.database, name, parts[-1].pictures.tolist())
            )
        found = parts[-1].pictures
        kept = (
            p if len(p.pictures) == len(found) else p.only(np.isin(p.pictures, found))
            for p in parts
        )
        return found, self._join([part.vectors for part in kept])

    def complete(self, pictures: Iterable[int]) -> None:
        """Compute the vectors that these pictures lack, where their files are at hand."""
        database = self.workspace.database
        for name in self.encoders:
            lacking = contents.unembedded(database, name, pictures)
            files = selection.files_of(database, selection.Selection(), lacking)
            indexing.identify(self.workspace, [os.fsdecode(file.path) for file in files], [name])

    def of_images(self, images: Sequence[Source]) -> np.ndarray:
        return self._join(
            [encoding.encode_images(self.workspace, images, n) for n in self.encoders]
        )

    def account_for(self, found: int, wanted: int) -> None:
        """Say so if only `found` of the `wanted` pictures have rows."""
        if not found:
            raise InputError(f"No picture has a {self.name} vector, or a file to make one from.")
        if found < wanted:
            self.workspace.reporter.notice(
                f"Left out {wanted - found:,} pictures whose files are not at hand."
            )

    def reads_names(self, head: str) -> bool:
        return "clip" in self.encoders and head in ("auto", "zero-shot")

    def rule(self, head: str, classes: dict[str, list[str]], features: Features) -> Rule:
        """A rule with the classes' text vectors, where the space and the head have a use for
        them.
        """
        if not self.reads_names(head):
            return (
                Rule(head, len(classes), **vars(features))
                if head in LEARNERS
                else Rule(head, len(classes))
            )
        background = self._lift(wording.background(self.workspace, as_names=True))
        return Rule(head, len(classes), self.name_vectors(classes), background)

    def name_vectors(self, classes: dict[str, list[str]]) -> np.ndarray | None:
        """Vectors whose product with a row is the class's logit; None in a space without words."""
        if "clip" not in self.encoders:
            return None
        scale = self.workspace.clip().logit_scale
        return self._lift(scale * wording.of_names(self.workspace, classes))

    def _scales(self) -> np.ndarray:
        weights = np.array([_WEIGHTS.get(name, 1.0) for name in self.encoders], np.float32)
        return np.sqrt(weights / weights.sum())

    def _join(self, parts: list[np.ndarray]) -> np.ndarray:
        if len(parts) == 1:
            return parts[0]
        for part, scale in zip(parts, self._scales(), strict=True):
            part *= scale
        return np.concatenate(parts, axis=1)

    def _lift(self, texts: np.ndarray) -> np.ndarray:
        """Text vectors whose product with a joined row is that with its clip vector alone."""
        parts = [
            texts / scale
            if name == "clip"
            else np.zeros((len(texts), self.workspace.encoder(name).dimensions), np.float32)
            for name, scale in zip(self.encoders, self._scales(), strict=True)
        ]
        return np.concatenate(parts, axis=1)


@contextmanager
def remarks(tell: Callable[[str], None]) -> Iterator[None]:
    """Tell the user, once, that a head did not converge."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield
    for message in dict.fromkeys(
        str(w.message) for w in caught if w.category is ConvergenceWarning
    ):
        tell(message)
