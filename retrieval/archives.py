"""Things that users save: an .npz of plain arrays, with a JSON description under `about`."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from indexers.atomic import replacing
from indexers.errors import InputError

VERSION = 1


def save(path: Path, kind: str, about: dict[str, Any], arrays: dict[str, Any]) -> None:
    description = json.dumps({"kind": kind, "version": VERSION, **about})
    with replacing(path) as file:
        np.savez(file, about=np.array(description), **arrays)


def load(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The description and the arrays of a file of this kind."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            about = json.loads(str(archive["about"]))
            arrays = {name: archive[name] for name in archive}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile):
        about = {}
    if about.get("kind") != kind:
        raise InputError(f"{path} is not a {kind} that --save wrote.")
    if about["version"] > VERSION:
        raise InputError(f"{path} was saved by a newer Protolens. Upgrade to use it.")
    return about, arrays
