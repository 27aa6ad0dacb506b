"""The cache of prepared models, and the child process that fills it."""

import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from indexers.encoders import names, weights
from indexers.errors import ModelError
from indexers.machine import cache_folder
from indexers.progress import Reporter

# Raise this when the contents of a prepared folder change.
RECIPE = 2
MANIFEST = "model.json"
_DATACOMP_REPOSITORY = "laion/CLIP-ViT-B-32-256x256-DataComp-s34B-b86K"
_OPENAI_REPOSITORY = "timm/vit_base_patch32_clip_224.openai"


@dataclass(frozen=True)
class Prepared:
    """A model that is ready to run without torch. `fit` holds the arguments of a Fit."""

    name: str
    folder: Path
    dimensions: int
    fit: dict[str, Any]
    logit_scale: float


def folder_for(name: str) -> Path:
    """Where the model of this full name is kept."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name)[-48:].strip("-")
    digest = xxhash.xxh32_hexdigest(os.fsencode(name))
    return cache_folder() / "models" / f"{readable}-{digest}-{RECIPE}"


def find(name: str) -> Prepared | None:
    """The prepared model, if every one of its files is there at full length."""
    folder = folder_for(name)
    with suppress(OSError, ValueError, KeyError):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if all((folder / file).stat().st_size == size for file, size in manifest["files"].items()):
            return Prepared(
                name, folder, manifest["dimensions"], manifest["fit"], manifest["logit_scale"]
            )
    return None


def ensure(name: str, reporter: Reporter) -> Prepared:
    """The prepared model; downloaded and prepared first if need be."""
    return find(name) or _prepare(name, reporter)


def default_model(reporter: Reporter) -> Prepared:
    """The model for a new library: the best that is on the machine, or else the best on offer."""
    datacomp, openai = names.PRESETS["datacomp"], names.PRESETS["openai"]
    for name, repository in ((datacomp, _DATACOMP_REPOSITORY), (openai, _OPENAI_REPOSITORY)):
        if find(name) or weights.cached(repository, names.WEIGHT_FILES):
            return ensure(name, reporter)
    try:
        weights.fetch(_DATACOMP_REPOSITORY, names.WEIGHT_FILES, reporter)
    except weights.ModelRefused:
        reporter.notice("The model hub does not offer the datacomp model here: using openai.")
        return ensure(openai, reporter)
    return ensure(datacomp, reporter)


def _prepare(name: str, reporter: Reporter) -> Prepared:
    """Prepare in a child: torch is large, and its OpenMP clashes with FAISS's on macOS."""
    import subprocess
    import tempfile

    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", "-m", "indexers.encoders.prepare", name]
    reporter.progress("Loading the model tools", 0, 1)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, env=environment
        ) as child:
            try:
                for line in child.stdout or ():
                    kind, *details = json.loads(line)
                    if kind == "error":
                        raise ModelError(*details)
                    reporter.progress(*details)
            except BaseException:
                child.kill()
                raise
        if prepared := find(name):
            return prepared
        log.seek(0)
        last_words = log.read().strip().rpartition("\n")[2] or "perhaps memory ran out"
    raise ModelError(f"Preparing {name} stopped with status {child.returncode}: {last_words}.")
