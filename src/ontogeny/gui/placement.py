"""Where a layer's pixels lie in napari's world."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pint


class Placement(NamedTuple):
    """Along the stack axis, [Z,] Y and X: ``world = affine @ (scale * pixels + translate)``."""

    scale: tuple[float, ...]
    translate: tuple[float, ...]
    units: tuple[Any, ...]
    affine: tuple[tuple[float, ...], ...] = ()  # homogeneous; empty unless it turns or shears

    @classmethod
    def by_steps(cls, steps: Sequence[float], unit: str) -> "Placement":
        """With these steps in space. The slider counts frames."""
        is_known = unit.isidentifier() and unit in pint.get_application_registry()
        units = ("pixel", *[unit if is_known else "pixel"] * len(steps))
        return cls((1.0, *steps), (0.0,) * len(units), units)

    @classmethod
    def of_layer(cls, layer: Any, dims: Sequence[int | None] | None = None) -> "Placement":
        """Along some of a layer's dimensions. None stands for one that the layer lacks."""
        corners = np.r_[np.zeros((1, layer.ndim)), np.eye(layer.ndim)]
        origin, *ends = np.array([layer.data_to_world(corner) for corner in corners], float)
        picked = [-1 if dim is None else dim for dim in dims or range(layer.ndim)]
        linear = np.pad(np.transpose(ends - origin), (0, 1))[np.ix_(picked, picked)].round(12)
        linear += np.diag(np.less(picked, 0))
        translate = np.r_[origin, 0][picked]
        units = tuple([*layer.units, "pixel"][dim] for dim in picked)
        if np.array_equal(linear, np.diag(linear.diagonal())):
            return cls(tuple(linear.diagonal().tolist()), tuple(translate.tolist()), units)
        scale = np.linalg.norm(linear, axis=0)
        affine = np.eye(len(picked) + 1)
        affine[:-1] = np.c_[linear / scale, translate - linear / scale @ translate]
        rows = tuple(map(tuple, affine.tolist()))
        return cls(tuple(scale.tolist()), tuple(translate.tolist()), units, rows)

    @property
    def ndim(self) -> int:
        return len(self.scale)

    @property
    def _matrix(self) -> np.ndarray:
        return np.array(self.affine) if self.affine else np.eye(self.ndim + 1)

    def options(self, has_rows: bool = True) -> dict[str, Any]:
        """Keyword arguments for a new layer. Both jobs share the first slider's name."""
        names = ("frame", *("zyx" if has_rows else "zx")[1 - self.ndim :])
        return self._asdict() | {"affine": self._matrix, "axis_labels": names[-self.ndim :]}

    def apply_to(self, layer: Any) -> None:
        if Placement.of_layer(layer) != self:
            layer.scale = self.scale
            layer.translate = self.translate
            layer.affine = self._matrix

    def in_plane(self) -> "Placement":
        """Of Y and X alone."""
        affine = tuple(row[-3:] for row in self.affine[-3:])
        return Placement(self.scale[-2:], self.translate[-2:], self.units[-2:], affine)

    def to_world(self, pixels: np.ndarray) -> np.ndarray:
        placed = np.multiply(pixels, self.scale) + self.translate
        return placed @ self._matrix[:-1, :-1].T + self._matrix[:-1, -1]

    def to_pixels(self, world: np.ndarray) -> np.ndarray:
        inverse = np.linalg.inv(self._matrix)
        placed = np.asarray(world) @ inverse[:-1, :-1].T + inverse[:-1, -1]
        return (placed - self.translate) / self.scale

    def points_of(self, layer: Any) -> np.ndarray:
        """A Points layer's data in these pixels, whatever its own placement."""
        own = Placement.of_layer(layer)
        data = np.asarray(layer.data, float)
        if own._replace(units=self.units) == self:
            return data
        return self.to_pixels(own.to_world(data)[:, -self.ndim :])

    def frame_in(self, viewer: Any) -> int:
        """The frame that the viewer shows."""
        axis = viewer.dims.ndim - self.ndim
        if axis < 0:
            return 0
        return round((viewer.dims.point[axis] - self.translate[0]) / self.scale[0])

    def go_to(self, viewer: Any, index: Sequence[float]) -> None:
        """Move the sliders to these leading indices."""
        first = viewer.dims.ndim - self.ndim
        if first >= 0:
            point = [
                at * step + start for at, step, start in zip(index, self.scale, self.translate)
            ]
            viewer.dims.set_point(range(first, first + len(index)), point)
