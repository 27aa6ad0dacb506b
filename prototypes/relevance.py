"""Which pictures really match a query, judged by their standing against background words."""

import numpy as np

# In deviations: some picture must reach the first, and every hit the second.
_ANYTHING_THERE, _LEAST = 3.0, 2.3
# A hit is this far along from the typical picture to the best one, or close to the best.
_SHARE, _CLOSE = 0.55, 1.5


def cut_off(best: float, typical: float) -> float:
    """The standing that a hit needs; infinite if nothing matches.

    A fixed level alone would keep every flower for "petunia", and a relative one alone could
    never find nothing.
    """
    if best < _ANYTHING_THERE:
        return np.inf
    return max(_LEAST, min(typical + _SHARE * (best - typical), best - _CLOSE))
