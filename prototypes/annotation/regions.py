"""A picture as a bag of regions, where a tag applies if any region shows it.

Bags are (pictures, regions, dimensions). A score is a logit: above 0, the tag applies.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from prototypes.geometry import softmax, unit_rows

# A tag applies from this share of the probability on, among about this many rivals. More regions
# give more chances to be wrong, so the share grows with their number, to this power.
_SHARE, _RIVALS, _GROWTH = 0.033, 80, 0.3
# Taking part of what all texts have in common out of them makes tags' scores comparable. That
# also widens their cosines, so the logit scale is lowered to match.
_CENTRING, _SCALE = 0.3, 0.6
# The power mean that pools regions: 1 would be their mean, and infinity their maximum.
_FOCUS = 2.0
_WEIGHT_PENALTY, _BIAS_PENALTY = 0.05, 0.3


def name_scores(
    bags: np.ndarray, names: np.ndarray, background: np.ndarray, logit_scale: float
) -> np.ndarray:
    """(pictures, regions, tags) from the tags' unit text vectors.

    The tags compete for each region. Background words make up the number, so that a short list
    of tags does not share out a picture that shows none of them.
    """
    words = unit_rows(np.concatenate([names, background]) - _CENTRING * background.mean(axis=0))
    logits = _SCALE * logit_scale * (bags @ words.T)
    logits[..., len(names) :] += np.log(max(_RIVALS - len(names), 2) / len(background))
    return np.log(softmax(logits)[..., : len(names)] / (_SHARE * bags.shape[1] ** _GROWTH) + 1e-12)


def pooled(scores: np.ndarray) -> np.ndarray:
    """(pictures, tags): a soft "any region", between the mean odds and the highest."""
    return (logsumexp(_FOCUS * scores, axis=1) - np.log(scores.shape[1])) / _FOCUS


def learn(
    bags: np.ndarray, prior: np.ndarray, truth: np.ndarray, known: np.ndarray, centre: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Multiple-instance logistic regression: weights and biases to add to the `prior` scores.

    `truth` (pictures, tags) counts where `known`, and says nothing about regions. A picture's error
    is shared among its regions by how strongly they show the tag.
    """
    count, regions, dimensions = bags.shape
    rows = (bags - centre).reshape(-1, dimensions)
    tags = truth.shape[1]
    penalty = np.r_[np.full(dimensions, _WEIGHT_PENALTY), _BIAS_PENALTY][:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, tags)
        scores = (
            prior
            + (rows @ weights[:-1].astype(np.float32)).reshape(count, regions, tags)
            + weights[-1]
        )
        bag = pooled(scores)
        blame = (
            (known * (expit(bag) - truth))[:, None]
            * np.exp(_FOCUS * (scores - bag[:, None]))
            / regions
        )
        blame = blame.reshape(-1, tags).astype(np.float32)
        gradient = np.vstack([rows.T @ blame, blame.sum(axis=0)]) + penalty * weights
        errors = np.logaddexp(0, np.where(truth, -bag, bag))[known].sum()
        return errors + (penalty * weights**2).sum() / 2, gradient.ravel()

    start = np.zeros((dimensions + 1) * tags)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    weights = found.x.reshape(-1, tags).astype(np.float32)
    return weights[:-1], weights[-1] - centre @ weights[:-1]
