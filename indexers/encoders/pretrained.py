"""CLIP and DINOv2 as encoders."""

import threading
from collections.abc import Callable

import numpy as np
from PIL import Image

from indexers.encoders.fit import Fit
from indexers.encoders.gpu import TorchTower, choose_device
from indexers.encoders.prepared import Prepared
from indexers.errors import ModelError
from indexers.progress import Reporter
from prototypes.geometry import unit_rows


class PretrainedEncoder:
    """An Encoder whose network is loaded only when the first picture reaches it."""

    def __init__(
        self, model: Prepared, device: str, full_precision: bool, reporter: Reporter
    ) -> None:
        self._model = model
        self._device = choose_device(device)
        self._full_precision = full_precision
        self._reporter = reporter
        self._fit = Fit(**model.fit)
        self._lock = threading.Lock()
        self._tower: Callable[[np.ndarray], np.ndarray] | None = None
        self.dimensions = model.dimensions
        # A decoder's own reduction is cruder than bicubic, so it stops short of the final size.
        self.side = self._fit.size * 3 // 2
        self.batch = 8 if self._device == "cpu" else 64

    def fit(self, image: Image.Image) -> np.ndarray:
        return self._fit(image)

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        with self._lock:
            self._tower = self._tower or self._load()
        vectors = self._tower(inputs)
        if not np.isfinite(vectors).all():
            raise ModelError(f"{self._model.name} gave no numbers. Delete {self._model.folder}.")
        return unit_rows(vectors)

    def _load(self) -> Callable[[np.ndarray], np.ndarray]:
        if self._device != "cpu":
            return TorchTower(self._model.name, self._device, self._full_precision, self._reporter)
        from indexers.encoders.cpu import CpuTower

        return CpuTower(self._model.folder, self._full_precision, self._reporter)
