"""The perceptron, the least-mean-squares rule and the multilayer perceptron, as heads."""

import math
import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from prototypes.classifiers.base import Head, ProbabilisticHead
from prototypes.neural.layers import Dense, ReLU
from prototypes.neural.network import Network, squared_error
from prototypes.neural.training import Schedule, train

_LEAST_STEPS = 400


class _Centred(Head):
    """Learns on rows that are centred, and scaled so that a typical one has length 1."""

    network_: Network

    def _inputs(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = self._examples(X, y)
        self.centre_ = X.mean(axis=0)
        self.length_ = float(np.sqrt(X.var(axis=0).sum())) or 1.0
        return (X - self.centre_) / self.length_, y

    def _scores(self, vectors: np.ndarray) -> np.ndarray:
        return self.network_.forward((vectors - self.centre_) / self.length_)


class Perceptron(_Centred):
    """Rosenblatt's rule: a mistake adds the row to its class's weights, and takes it from those of
    the class that won. It stops after a pass without mistakes, and warns if none comes."""

    def __init__(self, epochs: int = 100) -> None:
        self.epochs = epochs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._inputs(X, y)
        random, rows = np.random.default_rng(0), np.column_stack([X, np.ones(len(X))])
        weights = np.zeros((len(self.classes_), rows.shape[1]))
        self.mistakes_: list[int] = []
        while len(self.mistakes_) < self.epochs and self.mistakes_[-1:] != [0]:
            self.mistakes_.append(0)
            for number in random.permutation(len(y)):
                scores = weights @ rows[number]
                # A tie is a mistake too.
                scores[y[number]] -= 1e-9
                if (winner := scores.argmax()) != y[number]:
                    weights[y[number]] += rows[number]
                    weights[winner] -= rows[number]
                    self.mistakes_[-1] += 1
        self.converged_ = self.mistakes_[-1] == 0
        if not self.converged_:
            message = (
                f"The perceptron did not settle in {self.epochs} passes: the classes seem "
                "not to be linearly separable. Try the head lms or mlp."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        layer = Dense(X.shape[1], len(weights), random)
        layer.weights, layer.bias = weights[:, :-1].T, weights[:, -1]
        self.network_ = Network([layer])
        return self


class LeastMeanSquares(_Centred):
    """The delta rule: one linear layer that descends the squared error, so it always settles."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._inputs(X, y)
        random = np.random.default_rng(0)
        self.network_ = Network([Dense(X.shape[1], len(self.classes_), random, gain=0)])
        train(self.network_, (X, y), _schedule(len(y), 0.2), random, loss=squared_error)
        return self


class MultilayerPerceptron(_Centred, ProbabilisticHead):
    """One hidden layer of ReLU units, trained by backpropagation."""

    def __init__(self, hidden: int = 128) -> None:
        self.hidden = hidden

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._inputs(X, y)
        random = np.random.default_rng(0)
        first, last = (
            Dense(X.shape[1], self.hidden, random),
            Dense(self.hidden, len(self.classes_), random),
        )
        self.network_ = Network([first, ReLU(), last])
        train(self.network_, (X, y), _schedule(len(y), 0.1), random)
        return self


def _schedule(count: int, rate: float) -> Schedule:
    return Schedule(max(10, math.ceil(_LEAST_STEPS / math.ceil(count / 32))), rate)
