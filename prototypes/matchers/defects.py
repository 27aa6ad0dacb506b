"""From a map of deviations to a verdict."""

import cv2
import numpy as np

Box = tuple[int, int, int, int]
_MOST_BOXES = 200


def boxes(deviations: np.ndarray, limit: float, gap: int) -> list[Box]:
    """A box about each region over the limit, worst first. Regions within `gap` pixels are one."""
    over = (deviations > limit).astype(np.uint8)
    if not over.any():
        return []
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(over, np.ones((gap, gap)))
    )
    worst = np.zeros(len(statistics), np.float32)
    np.maximum.at(worst, regions[over > 0], deviations[over > 0])
    order = np.argsort(-worst[1:])[:_MOST_BOXES] + 1
    return [
        (x, y, x + width - 1, y + height - 1)
        for x, y, width, height, _ in statistics[order].tolist()
    ]


def limit_from(held_out: list[float]) -> float:
    """The largest deviation to allow, from those of good parts that were held out.

    A new good part is worse than all n of them once in n + 1 times. Few samples get more margin.
    """
    return max(held_out) * (1 + 0.5 / len(held_out))
