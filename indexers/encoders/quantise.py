"""The graph's layers in int8, written as quantise and dequantise nodes that OpenVINO fuses."""

import numpy as np

from indexers.encoders.calibration import Statistics
from indexers.encoders.graph import FloatLayers, Node, floats, integers
from indexers.encoders.runtime import Runner, ops, ov

_MID_GREY = 115
_QUIET = 0.05
# The first MLP carries tiny signals beside large ones. In int8 it alone takes the worst cosine
# below 0.97 for CLIP and below 0.85 for DINOv2.
_KEEP_FLOAT = (0, "down")


class Int8Layers(FloatLayers):
    """Weights have a scale for each output, and inputs a scale for each token.

    A token's scale is its own largest value, so no range is fixed by calibration and no picture
    affects another.
    """

    def __init__(self, statistics: Statistics) -> None:
        self._statistics = statistics

    def patches(self, pixels: Node, weight: np.ndarray) -> tuple[Node, np.ndarray | float]:
        scale = _row_scale(weight.reshape(len(weight), -1), 126)
        steps = _round_with_diffusion(weight / scale[..., None, None]).reshape(len(weight), -1)
        exact = ops.fake_quantize(pixels, floats(0), floats(255), floats(0), floats(255), 256)
        error = weight.reshape(steps.shape) - steps * scale
        return _multiply(exact, steps, scale), _MID_GREY * error.sum(axis=1)

    def linear(self, block: int, name: str, x: Node, weight: np.ndarray, bias: np.ndarray) -> Node:
        if (block, name) == _KEEP_FLOAT:
            return super().linear(block, name, x, weight, bias)
        mean, variance = self._statistics[block, name]
        # After the activation most values are near zero already, and a shift would spoil that.
        shift = np.zeros_like(mean) if name == "down" else mean
        # SmoothQuant with alpha 0.5, on root mean squares: unlike maxima, those of generated
        # pictures carry over to real ones.
        power = variance + (mean - shift) ** 2
        # A channel that those pictures never woke must not be amplified without bound.
        input_size = np.sqrt(power + _QUIET * power.mean() + 1e-12)
        balance = np.sqrt(input_size / (np.sqrt((weight**2).mean(axis=0)) + 1e-9))
        scale = _row_scale(weight * balance, 127)
        steps = np.round(weight * balance / scale)
        # The bias undoes the shift, and what rounding the weights does to the mean input.
        bias = bias + weight @ mean - (steps * scale / balance) @ (mean - shift)

        x = ops.multiply(x, floats(1 / balance))
        if shift.any():
            x = ops.add(x, floats(-shift / balance))
        largest = ops.maximum(ops.reduce_max(ops.absolute(x), integers(-1), True), floats(1e-6))
        x = ops.multiply(x, ops.divide(floats(1), largest))
        low, high = floats(-128 / 127), floats(1)
        product = _multiply(ops.fake_quantize(x, low, high, low, high, 256), steps, scale)
        return ops.add(ops.multiply(product, largest), floats(bias))


def sums_are_exact() -> bool:
    """Whether this processor adds up int8 products in full.

    Without VNNI, pairs of products are cut off at 16 bits. Ordinary photos hardly show it (their
    cosine stays near 0.99) while smooth pictures are ruined, so it is tested on the worst case.
    """
    white, weight = np.full((16, 768), 255, np.uint8), np.ones((64, 16, 16, 3), np.float32)
    pixels = ops.parameter(white.shape, np.uint8)
    sums, _ = Int8Layers({}).patches(ops.convert(pixels, np.float32), weight)
    found = Runner(ov.Model([sums], [pixels]), full_precision=False)(white)
    return np.allclose(found, 255 * 768, rtol=0.02)


def _row_scale(weight: np.ndarray, steps: int) -> np.ndarray:
    return np.abs(weight).max(axis=1, keepdims=True) / steps + 1e-12


def _multiply(x: Node, steps: np.ndarray, scale: np.ndarray) -> Node:
    weight = ops.convert(ops.constant(steps.astype(np.int8)), np.float32)
    return ops.matmul(x, ops.multiply(weight, floats(scale)), False, True)


def _round_with_diffusion(filters: np.ndarray) -> np.ndarray:
    """Round (n, side, side, 3) filters, passing each error on to the neighbouring weights.

    Neighbouring pixels are alike, so these errors cancel where plainly rounded ones add up.
    """
    filters = filters.astype(np.float64)
    side = filters.shape[1]
    for row, column in np.ndindex(side, side):
        rounded = filters[:, row, column].round().clip(-127, 127)
        error = filters[:, row, column] - rounded
        filters[:, row, column] = rounded
        ahead = [cell for cell in ((row, column + 1), (row + 1, column)) if max(cell) < side]
        for cell in ahead:
            filters[:, *cell] += error / len(ahead)
    return filters
