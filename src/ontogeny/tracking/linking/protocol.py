"""What a link scorer is."""

from typing import Protocol

import numpy as np

from ontogeny.tracking.linking.context import Context
from ontogeny.tracking.linking.events import Constraints, Events
from ontogeny.tracking.linking.scene import Scene


class Scorer(Protocol):
    """Gives a log weight to each thing that a cell may do. `new_scorer` makes the one in use.

    The linker calls `weigh`, solves roughly, calls `fit` with that solution, and goes round again.
    In the last round it calls `conclude`, and solves exactly.
    """

    def fit(self, scene: Scene, context: Context, present: np.ndarray) -> None:
        """Adapt to this movie, from a provisional solution and the cells that it keeps."""
        ...

    def weigh(self, scene: Scene, context: Context, constraints: Constraints | None) -> Events:
        """The candidate events with their weights, less those that `constrain` rules out."""
        ...

    def conclude(self, scene: Scene, context: Context, constraints: Constraints | None) -> Events:
        """Like `weigh`, but it may take longer. The confidences follow from these weights."""
        ...
