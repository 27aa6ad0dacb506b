"""A stack of layers, and the losses that it can be trained on."""

from collections.abc import Callable, Iterable

import numpy as np

from prototypes.neural.layers import Dense, Layer, Random

# Outputs and class numbers to the mean loss and its gradient at the outputs.
Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]


def cross_entropy(outputs: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Softmax with cross-entropy. Its gradient is the probabilities less the truth."""
    shifted = outputs - outputs.max(axis=1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    gradient, truth = np.exp(logs), (np.arange(len(y)), y)
    gradient[truth] -= 1
    return float(-logs[truth].mean()), gradient / len(y)


def squared_error(outputs: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Half the squared distance from 1 at the true class and 0 at the others."""
    errors = outputs.copy()
    errors[np.arange(len(y)), y] -= 1
    return float((errors**2).sum() / (2 * len(y))), errors / len(y)


class Network:
    """Layers in order. The first has weights, and the last gives a score for each class."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = list(layers)
        self.weighted = [layer for layer in self.layers if isinstance(layer, Dense)]
        self.parameters = [array for one in self.weighted for array in (one.weights, one.bias)]

    def forward(
        self, x: np.ndarray, random: Random | None = None, until: int | None = None
    ) -> np.ndarray:
        """The output of the layers before number `until`. With `random`, in training mode."""
        for layer in self.layers[:until]:
            x = layer.forward(x, random)
        return x

    def backward(self, gradient: np.ndarray) -> list[np.ndarray]:
        """The chain rule, from the last layer to the first: a gradient for each parameter."""
        for layer in reversed(self.layers):
            if isinstance(layer, Dense):
                layer.learn(gradient)
            if layer is not self.layers[0]:
                gradient = layer.backward(gradient)
        return [array for layer in self.weighted for array in layer.gradients]

    def load(self, values: Iterable[np.ndarray]) -> None:
        for parameter, value in zip(self.parameters, values, strict=True):
            parameter[:] = value
