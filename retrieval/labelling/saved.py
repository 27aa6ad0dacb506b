"""A classifier as a file: arrays and JSON.

It holds what the head learns from, not a library's fitted object, so it opens in any later version.
Fitting it again is quick and seeded.
"""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indexers.atomic import replacing
from indexers.errors import InputError
from prototypes.decide import Rule

VERSION = 1
_OPTIONAL = ("names", "background", "priors", "costs")


@dataclass(frozen=True)
class Classifier:
    """`rows` are examples and unlabelled pictures; `labels` is -1 for the latter."""

    classes: list[str]
    encoders: tuple[str, ...]
    model: str | None
    rule: Rule
    rows: np.ndarray
    labels: np.ndarray
    anchors: np.ndarray

    def save(self, path: Path) -> None:
        about = {"version": VERSION, "head": self.rule.head, "classes": self.classes}
        about |= {"encoders": self.encoders, "model": self.model}
        arrays = {n: getattr(self.rule, n) for n in _OPTIONAL if getattr(self.rule, n) is not None}
        arrays |= {"rows": self.rows, "labels": self.labels, "anchors": self.anchors}
        with replacing(path) as file:
            np.savez(file, about=np.array(json.dumps(about)), **arrays)

    @classmethod
    def load(cls, path: Path) -> "Classifier":
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                about = json.loads(str(arrays["about"]))
                if about["version"] > VERSION:
                    raise InputError(f"{path} was saved by a newer Protolens. Upgrade to use it.")
                rule = Rule(about["head"], len(about["classes"]), *map(arrays.get, _OPTIONAL))
                rows = arrays["rows"], arrays["labels"], arrays["anchors"]
                return cls(about["classes"], tuple(about["encoders"]), about["model"], rule, *rows)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a classifier that `label --save` wrote.") from error
