"""OpenVINO, imported without its usage reporting, and run from many threads."""

import os
import queue
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

# OpenVINO sends an event on import unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov
from openvino import opset13 as ops

from indexers.atomic import replacing
from indexers.machine import core_count

__all__ = ["Runner", "ops", "ov", "processor"]

_core = ov.Core()


def processor() -> str:
    """A digest of everything that decides which kernels run here."""
    name = _core.get_property("CPU", "FULL_DEVICE_NAME")
    return xxhash.xxh64_hexdigest(repr([name, _abilities(), _limits(), ov.get_version()]).encode())


def _abilities() -> list[str]:
    return _core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def _limits() -> list[tuple[str, str]]:
    """Settings such as ONEDNN_MAX_CPU_ISA=AVX2, which `_abilities` does not always reflect."""
    return sorted(item for item in os.environ.items() if re.search("MAX_(CPU_)?ISA$", item[0]))


def _float_type() -> str:
    """What an int8 graph computes in between its matrix products."""
    return "bf16" if "BF16" in _abilities() and not _limits() else "f32"


class Runner:
    """A graph of fixed batch size with one single-threaded stream for each core.

    Short batches are padded, so a picture meets the same kernels whatever comes with it.
    """

    def __init__(self, model: Any, *, full_precision: bool) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": "f32" if full_precision else _float_type(),
            "NUM_STREAMS": core_count(),
            "INFERENCE_NUM_THREADS": core_count(),
            "ENABLE_CPU_PINNING": False,
        }
        if isinstance(model, Path) and not full_precision:
            compiled = _compile_once(model, settings)
        else:
            compiled = _core.compile_model(model, "CPU", settings)
        self._compiled = compiled
        self._batch = compiled.input().shape[0]
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(core_count()):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        padded = np.concatenate([inputs, *[inputs[:1]] * (-len(inputs) % self._batch)])
        request = self._idle.get()
        try:
            batches = np.split(padded, len(padded) // self._batch)
            outputs = [request.infer(batch, share_inputs=True)[0] for batch in batches]
        finally:
            self._idle.put(request)
        return np.concatenate(outputs)[: len(inputs)]


def _compile_once(path: Path, settings: dict[str, Any]) -> Any:
    """Keep the compiled graph beside its source, which saves most of a second at each start.

    OpenVINO's own cache is not written atomically. Here a file's name also states its length.
    """
    stem = f"{path.stem}-{processor()}-{core_count()}"
    for stored in path.parent.glob(f"{stem}-*.blob"):
        with suppress(OSError, RuntimeError):
            if stored.name == f"{stem}-{stored.stat().st_size}.blob":
                mapped = ov.Tensor(np.memmap(stored, np.uint8, "c"), shared_memory=True)
                compiled = _core.import_model(mapped, "CPU", settings)
                # The model goes on reading the mapping, but does not keep it alive by itself.
                compiled.mapped = mapped
                return compiled
    compiled = _core.compile_model(path, "CPU", settings)
    blob = compiled.export_model().getbuffer()
    with suppress(OSError), replacing(path.with_name(f"{stem}-{len(blob)}.blob")) as file:
        file.write(blob)
    return compiled


def _warm_up() -> None:
    """OpenVINO's bindings set up their NumPy types on first use, and two threads that get there
    together deadlock. So one inference runs now, while the import lock keeps others out."""
    x = ops.parameter([1], np.float32)
    Runner(ov.Model([ops.relu(x)], [x]), full_precision=True)(np.zeros(1, np.float32))


_warm_up()
