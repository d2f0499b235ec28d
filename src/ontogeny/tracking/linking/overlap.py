"""What the overlap of outlines says about a step or a division.

It counts as far as this movie's own steps and divisions overlap: not at all where cells leap.
"""

import numpy as np

from ontogeny.tracking.linking.context import Context, norms
from ontogeny.tracking.linking.densities import MAX_SAMPLES
from ontogeny.tracking.linking.division import divisions_in
from ontogeny.tracking.linking.motion import Motion, expected_step
from ontogeny.tracking.linking.scene import Scene

WEIGHT = 7.0  # log weight for each unit of intersection over union, where the usual one is 1
POOR = 0.55  # of the usual overlap: less counts against a link
TELLING = (0.4, 0.5)  # the usual overlap of a step: at less, a neighbour overlaps about as much
SHORT_STEP = 0.2  # diameters: so much of a predicted step is noise, and is left out


class Overlaps:
    """Of one scene, once each cell has made the step that its past and neighbours predict."""

    def __init__(self, scene: Scene, motion: Motion, context: Context) -> None:
        self._scene = scene
        self._shared = None
        if scene.bodies is not None and (context.before >= 0).any():
            steps = expected_step(motion, context, np.arange(len(scene)))
            steps *= (1 - SHORT_STEP / (norms(steps) + 1e-9)).clip(0)[:, None]
            self._shared = scene.bodies.shared(steps)
        linked = np.flatnonzero(context.before >= 0)
        linked = linked[:: len(linked) // MAX_SAMPLES + 1]
        self.of_steps = self._usual(context.before[linked], linked, np.full(len(linked), -1))
        self._of_divisions = self._usual(*divisions_in(context))

    def evidence(self, source: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A log weight for each event. `second` is -1 for a step."""
        usual = np.where(second < 0, self.of_steps, self._of_divisions)
        weight = WEIGHT * usual * np.interp(self.of_steps, TELLING, (0, 1))
        return weight * np.nan_to_num(self.of(source, first, second) - POOR * usual)

    def _usual(self, *events: np.ndarray) -> float:
        overlap = self.of(*events)
        return float(np.nanmedian(overlap)) if np.isfinite(overlap).any() else 0.0

    def of(self, source: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """NaN across a gap, and without outlines."""
        t = self._scene.t
        bodies = self._scene.bodies
        if bodies is None or self._shared is None:
            return np.full(len(source), np.nan)
        is_next = (t[first] == t[source] + 1) & ((second < 0) | (t[second] == t[first]))
        return np.where(is_next, bodies.overlap(self._shared, source, first, second), np.nan)
