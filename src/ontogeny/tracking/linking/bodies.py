"""How many pixels a cell shares with each cell of the next frame."""

import numpy as np
from scipy import sparse

from ontogeny.lineage.outlines import Outlines, joined_ranges

MOST_RUNS = 3_000_000  # past this, only every so many rows of pixels are compared


class Bodies:
    """Outlines as runs along one line, on which all the rows of all frames lie end to end."""

    def __init__(
        self,
        outlines: Outlines,
        numbers: np.ndarray,
        t: np.ndarray,
        drift: np.ndarray,
        size: np.ndarray,
    ) -> None:
        """`drift` is each cell's, and `size` a diameter; both in pixels along (z, y, x)."""
        self._size = size
        self._row_step = int(outlines.counts[numbers[numbers > 0] - 1].sum()) // MOST_RUNS + 1
        owner, runs = outlines.runs_of(numbers)
        runs[:, :3] -= np.rint(drift).astype(int)[owner]
        kept = runs[:, 1] % self._row_step == 0
        owner, runs = owner[kept], runs[kept]
        # Twice the room that they need, so that a shifted run meets no other row.
        _, height, width = extent = 2 * (np.ptp(runs[:, :3], axis=0) + runs[:, 3].max() + 1)
        self._reach = extent // 2
        self._strides = np.array([height * width, width, 1])
        self._frame = int(extent.prod())
        start = t[owner] * self._frame + runs[:, :3] @ self._strides
        order = np.argsort(start, kind="stable")
        self._owner = owner[order]
        self._start = start[order]
        self._stop = np.maximum.accumulate(self._start + runs[order, 3])  # painted ones may overlap
        self.area = np.bincount(self._owner, runs[order, 3], len(numbers))

    def shared(self, steps: np.ndarray) -> sparse.csr_array:
        """(cells, cells): the pixels in common, once each cell has made its step, in diameters."""
        shift = np.pad(steps, [(0, 0), (3 - steps.shape[1], 0)]) * self._size
        unit = np.array([1, self._row_step, 1])
        shift = (np.rint(shift.clip(-self._reach, self._reach) / unit) * unit).astype(int)
        offset = (self._frame + shift @ self._strides)[self._owner]
        start = self._start + offset
        stop = self._stop + offset
        first = np.searchsorted(self._stop, start, "right")
        count = np.searchsorted(self._start, stop) - first
        ours = np.repeat(np.arange(len(start)), count)
        theirs = joined_ranges(first, count)
        length = np.minimum(stop[ours], self._stop[theirs]) - np.maximum(
            start[ours], self._start[theirs]
        )
        pairs = self._owner[ours], self._owner[theirs]
        return sparse.csr_array((length, pairs), (len(self.area),) * 2)

    def overlap(
        self, shared: sparse.csr_array, source: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """Intersection over union, with one cell or with two. NaN where one has no outline."""
        if not len(source):
            return np.empty(0)
        is_pair = second >= 0
        common = shared[source, first] + is_pair * shared[source, second.clip(0)]
        area = np.where(self.area > 0, self.area, np.nan)
        return common / (area[source] + area[first] + np.where(is_pair, area[second], 0) - common)
