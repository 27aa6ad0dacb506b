"""Running a picture tower in torch, which is how CUDA GPUs are used."""

import ctypes
import re
import sys
import threading

import numpy as np

from indexers.errors import InputError, ModelError
from indexers.progress import Reporter


def choose_device(wanted: str) -> str:
    """`cpu` or a CUDA device, for `auto`, `cpu`, `cuda` or `cuda:N`."""
    found = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", wanted)
    if not found:
        raise InputError(f"The device {wanted!r} is not one of auto, cpu, cuda or cuda:N.")
    if wanted == "cpu":
        return wanted
    count = _gpu_count()
    if wanted == "auto":
        return "cuda" if count else "cpu"
    if int(found[1] or 0) >= count:
        raise ModelError(f"The device {wanted} is not there: torch finds {count} CUDA GPUs.")
    return wanted


def _gpu_count() -> int:
    # Asking the driver first spares machines without a GPU the import of torch.
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    if driver.cuInit(0) != 0:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


class TorchTower:
    """Half precision by autocast, which keeps layer norms and sums in float32."""

    def __init__(self, name: str, device: str, full_precision: bool, reporter: Reporter) -> None:
        from indexers.encoders import torch_models

        self._tower = torch_models.PictureTower(torch_models.load(name, reporter)).to(device)
        self._device = device
        self._half = not full_precision
        self._lock = threading.Lock()

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        import torch

        from indexers.encoders.torch_models import run

        kind = self._device.partition(":")[0]
        with self._lock:
            with torch.autocast(kind, torch.float16, enabled=self._half):
                vectors = run(self._tower, pixels, self._device)
            # Half precision overflows in a few models.
            return vectors if np.isfinite(vectors).all() else run(self._tower, pixels, self._device)
