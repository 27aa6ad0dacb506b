"""OpenVINO, imported without its usage reporting, and run from many threads."""

import os
import queue
import sys
from typing import Any

import numpy as np

# OpenVINO sends an event on import unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino as ov
from openvino import opset13 as ops

from indexers.machine import core_count

__all__ = ["Runner", "ops", "ov", "processor"]

_core = ov.Core()


def processor() -> str:
    """Everything that decides which kernels run here."""
    limits = [os.environ.get(f"{prefix}_MAX_CPU_ISA", "") for prefix in ("ONEDNN", "DNNL")]
    name = _core.get_property("CPU", "FULL_DEVICE_NAME")
    return " ".join([name, *_abilities(), *limits, ov.get_version()])


def _abilities() -> list[str]:
    return list(_core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))


class Runner:
    """A graph of fixed batch size with one single-threaded stream for each core.

    Short batches are padded, so a picture meets the same kernels whatever comes with it.
    """

    def __init__(self, model: Any, *, full_precision: bool) -> None:
        # Left to itself, OpenVINO lowers the precision of float graphs where the processor can.
        halved = not full_precision and "BF16" in _abilities()
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if halved else "f32",
            "NUM_STREAMS": core_count(),
            "INFERENCE_NUM_THREADS": core_count(),
            "ENABLE_CPU_PINNING": False,
        }
        compiled = _core.compile_model(model, "CPU", settings)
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
