"""Whether a cell is old enough to divide, by the cycle times of the movie."""

import numpy as np

from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.scene import Scene

MANY_CYCLES = 20  # for a lower percentile
SHORT_SHARE = 0.6  # of the typical cycle
BELOW_PERCENTILE = 0.9  # of the 20th percentile
# The odds of dividing go with these powers of age, before and after the shortest cycle.
HASTE_POWER = 5.0
DELAY_POWER = 2.0
# Log odds. They are capped, so that a division with no alternative stays.
MOST_AGAINST = 5.5
MOST_FOR = 2.0


def shortest_cycle(scene: Scene, context: Context) -> float:
    """In frames; 0 before any division is known."""
    newborn = np.flatnonzero(context.born)
    if not len(newborn):
        return 0.0
    lives = scene.t[context.tail[newborn]] - scene.t[newborn] + 1
    cycles = lives[context.children[context.tail[newborn]] > 1]
    # Cells that have gone long without dividing show that cycles are long, before any is complete.
    shortest = SHORT_SHARE * np.median(lives)
    if len(cycles) >= MANY_CYCLES:
        shortest = max(shortest, BELOW_PERCENTILE * np.percentile(cycles, 20))
    return float(shortest)


def age_weights(scene: Scene, context: Context, shortest: float) -> np.ndarray:
    """(2, N) log weights of each cell: as a mother by her age, and as a daughter by her future."""
    age = np.log((scene.t - scene.t[context.head] + 1) / shortest)
    life_ahead = np.log((scene.t[context.tail] - scene.t + 1) / shortest)
    # A cell whose birth was not seen may be older than its track, so it is never too young.
    too_young = context.born[context.head] * (HASTE_POWER * age).clip(-MOST_AGAINST, 0)
    overdue = (DELAY_POWER * age).clip(0, MOST_FOR)
    divides_again = context.children[context.tail] > 1
    too_soon = divides_again * (HASTE_POWER * life_ahead).clip(-MOST_AGAINST, 0)
    return np.array([too_young + overdue, too_soon])
