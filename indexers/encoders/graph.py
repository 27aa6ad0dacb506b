"""A picture Transformer as an OpenVINO graph."""

from typing import Any

import numpy as np

from indexers.encoders.runtime import ops, ov
from indexers.encoders.transformer import Transformer

Node = Any
# Fewer tokens in a batch leave the cores waiting for weights; more fall out of the cache.
_TOKENS_AT_ONCE = 200


def floats(values: Any) -> Node:
    """A float32 constant."""
    return ops.constant(np.ascontiguousarray(values, np.float32))


def integers(*values: int) -> Node:
    """A constant shape, order or list of axes."""
    return ops.constant(np.array(values, np.int64))


class FloatLayers:
    """How the graph multiplies by weights: here, in float."""

    def patches(self, pixels: Node, weight: np.ndarray) -> tuple[Node, np.ndarray | float]:
        """The patch embedding, and a correction still to be added to it."""
        return ops.matmul(pixels, floats(weight.reshape(len(weight), -1)), False, True), 0.0

    def linear(self, block: int, name: str, x: Node, weight: np.ndarray, bias: np.ndarray) -> Node:
        return ops.add(ops.matmul(x, floats(weight), False, True), floats(bias))


def build(model: Transformer, layers: FloatLayers) -> Any:
    """(batch, size, size, 3) uint8 pixels to (batch, dimensions) or, with no head, to tokens."""
    arrays = model.arrays
    length, width = arrays["position"].shape
    batch = max(1, _TOKENS_AT_ONCE // length)
    grid, side = round((length - 1) ** 0.5), arrays["patch"].shape[1]

    def norm(x: Node) -> Node:
        return ops.mvn(x, integers(-1), True, model.epsilon, "inside_sqrt")

    def swap(x: Node, before: tuple[int, ...] | None, after: tuple[int, ...] | None) -> Node:
        """Exchange the middle two of four axes, between two optional reshapes."""
        x = ops.reshape(x, integers(*before), False) if before else x
        x = ops.transpose(x, integers(0, 2, 1, 3))
        return ops.reshape(x, integers(*after), False) if after else x

    def class_token(x: Node) -> Node:
        return ops.slice(x, integers(0), integers(1), integers(1), integers(1))

    pixels = ops.parameter([batch, grid * side, grid * side, 3], np.uint8)
    cells = swap(pixels, (batch * grid, side, grid, side * 3), (batch, length - 1, -1))
    x, correction = layers.patches(ops.convert(cells, np.float32), arrays["patch"])
    x = ops.add(x, floats(arrays["position"][1:] + correction))
    x = ops.concat([floats(np.tile(arrays["position"][0], (batch, 1, 1))), x], 1)
    if "first_norm" in arrays:
        x = ops.multiply(norm(x), floats(arrays["first_norm"]))
        x = ops.add(x, floats(arrays["first_norm_bias"]))

    for block in range(model.depth):

        def linear(name: str, inputs: Node, rows: slice = slice(None), block: int = block) -> Node:
            weight, bias = model.layer(block, name)
            return layers.linear(block, name, inputs, weight[rows], bias[rows])

        if block < model.depth - 1 or "head" not in arrays:
            parts = ops.split(linear("qkv", norm(x)), ops.constant(2), 3).outputs()
        else:
            # Only the class token leaves the last block: the rest give just keys and values.
            parts = ops.split(
                linear("qkv", norm(x), slice(width, None)), ops.constant(2), 2
            ).outputs()
            x = class_token(x)
            parts = [linear("qkv", norm(x), slice(width)), *parts]
        by_head = (batch, -1, model.heads, width // model.heads)
        queries, keys, values = (swap(part, by_head, None) for part in parts)
        attention = ops.softmax(ops.matmul(queries, keys, False, True), 3)
        mixed = swap(ops.matmul(attention, values, False, False), None, (batch, -1, width))
        x = ops.add(x, linear("out", mixed))
        hidden = linear("up", norm(x))
        if model.quick_gelu:
            hidden = ops.swish(hidden, ops.constant(np.float32(1.702)))
        else:
            hidden = ops.gelu(hidden, "erf")
        x = ops.add(x, linear("down", hidden))

    if "head" not in arrays:
        tokens = ops.slice(norm(x), integers(1), integers(length), integers(1), integers(1))
        return ov.Model([tokens], [pixels])
    pooled = ops.reshape(norm(x), integers(batch, width), False)
    vectors = FloatLayers().linear(model.depth, "head", pooled, arrays["head"], arrays["head_bias"])
    return ov.Model([vectors], [pixels])
