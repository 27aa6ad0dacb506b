"""The training loop: mini-batch gradient descent with momentum."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prototypes.neural.layers import Random
from prototypes.neural.network import Loss, Network, cross_entropy

Data = tuple[np.ndarray, np.ndarray]
# A loss this many times the first one will not come back.
_DIVERGED = 50


class Diverged(ValueError):
    """The loss blew up."""


@dataclass(frozen=True)
class Schedule:
    """`rate` falls to zero along half a cosine. Training stops after `patience` epochs that bring
    no better validation."""

    epochs: int
    rate: float = 0.03
    batch: int = 32
    momentum: float = 0.9
    weight_decay: float = 5e-4
    patience: float = math.inf


@dataclass(frozen=True)
class Epoch:
    """Mean losses and accuracies. Without a validation set, its figures are NaN."""

    loss: float
    accuracy: float
    validation_loss: float
    validation_accuracy: float


def train(
    network: Network,
    data: Data,
    schedule: Schedule,
    random: Random,
    *,
    validation: Data | None = None,
    loss: Loss = cross_entropy,
    feed: Callable[[np.ndarray, Random | None], np.ndarray] = lambda x, _: x,
    after_epoch: Callable[[int], None] = lambda _: None,
) -> list[Epoch]:
    """Train in place. With `validation`, the network ends as it was after its best epoch.

    `feed` turns a batch into the network's input, and may vary it when it is given `random`.
    """
    x, y = data
    velocities = [np.zeros_like(parameter) for parameter in network.parameters]
    batches = math.ceil(len(y) / schedule.batch)
    history: list[Epoch] = []
    best: list[np.ndarray] = []
    ceiling = math.inf
    for epoch in range(schedule.epochs):
        total = right = 0.0
        for number, rows in enumerate(np.array_split(random.permutation(len(y)), batches)):
            with np.errstate(over="ignore", invalid="ignore"):
                outputs = network.forward(feed(x[rows], random), random)
                value, gradient = loss(outputs, y[rows])
            if not value < ceiling:
                raise Diverged(f"training diverged in epoch {epoch + 1}; lower the learning rate")
            ceiling = _DIVERGED * max(value, 1) if ceiling == math.inf else ceiling
            total += value * len(rows)
            right += (outputs.argmax(axis=1) == y[rows]).sum()

            progress = (epoch + number / batches) / schedule.epochs
            rate = schedule.rate * (1 + math.cos(math.pi * progress)) / 2
            slopes = network.backward(gradient)
            for parameter, slope, velocity in zip(
                network.parameters, slopes, velocities, strict=True
            ):
                velocity *= schedule.momentum
                velocity -= rate * (slope + schedule.weight_decay * parameter)
                parameter += velocity

        checked = _check(network, validation, loss, feed) if validation else (math.nan, math.nan)
        history.append(Epoch(total / len(y), float(right) / len(y), *checked))
        after_epoch(epoch + 1)
        if validation and best_epoch(history) == epoch:
            best = [parameter.copy() for parameter in network.parameters]
        elif validation and epoch - best_epoch(history) >= schedule.patience:
            break
    if best:
        network.load(best)
    return history


def best_epoch(history: list[Epoch]) -> int:
    """The most accurate epoch on the validation set; of equals, the one with the least loss."""
    merits = [(epoch.validation_accuracy, -epoch.validation_loss) for epoch in history]
    return merits.index(max(merits))


def _check(
    network: Network, data: Data, loss: Loss, feed: Callable[..., np.ndarray]
) -> tuple[float, float]:
    x, y = data
    outputs = np.concatenate(
        [network.forward(feed(x[n : n + 64], None)) for n in range(0, len(y), 64)]
    )
    return loss(outputs, y)[0], float((outputs.argmax(axis=1) == y).mean())
