"""Running a prepared picture tower on the processor."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np

from indexers.atomic import replacing
from indexers.encoders import graph, quantise
from indexers.encoders.runtime import Runner, processor
from indexers.encoders.transformer import PATCH_DEPTH, Transformer
from indexers.machine import core_count
from indexers.progress import Reporter
from prototypes.geometry import unit_rows

_PICTURES_TO_CHECK = 8
# Healthy int8 has a mean cosine near 0.997 with full precision, and 0.99 on the hardest pictures.
_MEAN_COSINE, _LOWEST_COSINE = 0.985, 0.95


class CpuTower:
    """int8, where the model has it and it has agreed with full precision on this processor."""

    def __init__(
        self, folder: Path, full_precision: bool, reporter: Reporter, *, patches: bool = False
    ) -> None:
        self._folder = folder
        self._patches = patches
        self._graph = folder / ("int8-patches.xml" if patches else "int8.xml")
        self._reporter = reporter
        self._lock = threading.Lock()
        self._runner: Runner | None = None
        self._record = folder / f"check-{self._graph.stem}-{processor()}.json"
        self._cosines: list[float] = []
        with suppress(OSError, ValueError):
            self._cosines = json.loads(self._record.read_bytes())
        self._int8 = self._graph.is_file() and not full_precision
        if len(self._cosines) >= _PICTURES_TO_CHECK and not _agree(self._cosines):
            self._int8 = False

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with self._lock:
            if self._int8 and len(self._cosines) < _PICTURES_TO_CHECK:
                trusted = self._check(pixels[:_PICTURES_TO_CHECK])
                if self._int8 and not trusted:
                    return self._reference(pixels)
            runner = self._load()
        return runner(pixels)

    def _load(self) -> Runner:
        if self._runner is None:
            if self._int8:
                model = self._graph
            elif (self._folder / "picture").is_dir():
                model = graph.build(self._plain(), graph.FloatLayers())
            else:
                model = self._folder / "picture.xml"
            self._runner = Runner(model, full_precision=not self._int8)
        return self._runner

    def _plain(self) -> Transformer:
        model = Transformer.open(self._folder / "picture")
        return model.cut(PATCH_DEPTH) if self._patches else model

    def _reference(self, pixels: np.ndarray) -> np.ndarray:
        return self._plain().encode_pixels(pixels)

    def _check(self, pixels: np.ndarray) -> bool:
        """Compare the two precisions, and settle on one once enough pictures have been seen."""
        if quantise.sums_are_exact():
            # The reference goes first, so that its weights are released before the graph loads.
            expected = unit_rows(self._reference(pixels))
            cosines = (expected * unit_rows(self._load()(pixels))).sum(axis=-1)
            cosines = cosines.reshape(len(pixels), -1).mean(axis=1)
            self._cosines += np.nan_to_num(cosines).tolist()
        else:
            self._cosines = [0.0] * _PICTURES_TO_CHECK
        # With a read-only cache the check is simply made again in each process.
        with suppress(OSError), replacing(self._record) as file:
            file.write(json.dumps(self._cosines).encode())
        if len(self._cosines) >= _PICTURES_TO_CHECK and not _agree(self._cosines):
            self._int8, self._runner = False, None
            self._reporter.notice("int8 is not accurate on this processor: using full precision.")
        return _agree(self._cosines)


def _agree(cosines: list[float]) -> bool:
    return bool(np.mean(cosines) >= _MEAN_COSINE and min(cosines) >= _LOWEST_COSINE)


class PatchTokens:
    """(n, 224, 224, 3) tiles to DINOv2's (n, 256, 384) patch tokens, spread over the cores."""

    def __init__(self, folder: Path, reporter: Reporter) -> None:
        self._tower = CpuTower(folder, False, reporter, patches=True)
        self._pool = ThreadPoolExecutor(core_count())

    def __call__(self, tiles: np.ndarray) -> np.ndarray:
        return np.concatenate(list(self._pool.map(self._tower, tiles[:, None])))
