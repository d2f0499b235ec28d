"""Whether a cell is due to divide, by its age and the cycle times of the movie."""

import numpy as np

from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.scene import Scene

FEWEST_CYCLES, MANY_CYCLES = 5, 20  # for a median, and for a lower percentile
SHORT_SHARE = 0.6  # of the typical cycle
HASTE_POWER, DELAY_POWER = 5.0, 2.0  # the odds of dividing go with these powers of age, before and after it is due
# In logs. They are capped, so that a division with no alternative stays.
MOST_AGAINST, MOST_FOR = 5.5, 2.0


def shortest_cycle(scene: Scene, context: Context) -> float:
    """In frames; 0 before any division is known."""
    young = np.flatnonzero(context.born)
    if not len(young):
        return 0.0
    # Cells that have gone long without dividing say that cycles are long, even where few are complete.
    waits = scene.t[context.tail[young]] - scene.t[young] + 1
    cycles = waits[context.children[context.tail[young]] > 1]
    typical = max(np.median(cycles) if len(cycles) >= FEWEST_CYCLES else 0, np.median(waits))
    return float(max(SHORT_SHARE * typical, 0.9 * np.percentile(cycles, 20) if len(cycles) >= MANY_CYCLES else 0))


def timing(scene: Scene, context: Context, shortest: float) -> np.ndarray:
    """(2, N) log weights of each cell as a mother, given her age, and as a daughter, given her own next division."""
    if not shortest:
        return np.zeros((2, len(scene)))
    age, wait = (np.log((np.abs(scene.t - scene.t[end]) + 1) / shortest) for end in (context.head, context.tail))
    # A cell whose birth was not seen is at least as old as its track: it can be overdue, but not too young.
    as_mother = context.born[context.head] * (HASTE_POWER * age).clip(-MOST_AGAINST, 0)
    as_daughter = (context.children[context.tail] > 1) * (HASTE_POWER * wait).clip(-MOST_AGAINST, 0)
    return np.array([as_mother + (DELAY_POWER * age).clip(0, MOST_FOR), as_daughter])
