"""`Ordering`: one transform and one time per image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
import pandas as pd

from ontogeny.errors import EditError
from ontogeny.ordering.corrections import Corrections, apply_corrections, stated_direction
from ontogeny.ordering.embedding import rank_agreement
from ontogeny.ordering.order.verdict import Verdict
from ontogeny.ordering.plan import Choices
from ontogeny.ordering.prepare.thumbnails import Polygon
from ontogeny.ordering.remarks import ARBITRARY_DIRECTION, remarks_on, unresolved_stretches
from ontogeny.ordering.settings import OrderSettings


@dataclass(frozen=True, eq=False)
class Ordering:
    """The result of `order_snapshots`. It never changes: each fix returns a new one.

    Arrays have one row per image, in input order. A fix takes an image's index or its name, and
    raises `EditError` if it is impossible.

    Attributes
    ----------
    fitted : DataFrame
        Before corrections; read `table` instead.
    verdict : Verdict
        Its `label` is reliable, uncertain or no-trajectory; it also has `reason` and `advice`.
    request : OrderSettings
        What the run was asked for.
    choices : Choices or None
        What the run chose. Images that were placed on a timeline have none of their own.
    eigenvalues : ndarray, shape (k,)
    coordinates : ndarray, shape (N, k)
        The embedding, whose first column orders the images.
    references : ndarray, shape (M,)
        The images that define the trajectory.
    distances : ndarray, shape (M, M)
        Among the references.
    notes : tuple of str
        What the run noticed; see `warnings`.
    corrections : Corrections

    Examples
    --------
    >>> from ontogeny import open_images, order_snapshots
    >>> ordering = order_snapshots(open_images("embryo_sections.tif"))
    >>> fixed = ordering.move(7, rank=0).exclude(3)
    >>> int(fixed.order[0]), 3 in fixed.order
    (7, False)
    """

    fitted: pd.DataFrame
    verdict: Verdict
    request: OrderSettings
    choices: Choices | None
    eigenvalues: np.ndarray
    coordinates: np.ndarray
    references: np.ndarray
    distances: np.ndarray
    notes: tuple[str, ...] = ()
    corrections: Corrections = field(default_factory=Corrections)

    def __len__(self) -> int:
        return len(self.fitted)

    @cached_property
    def settings(self) -> OrderSettings:
        """The settings as used: the request, with the run's own choices. For reports."""
        return self.choices.as_settings(self.request) if self.choices else self.request

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows of order.csv, with all corrections applied."""
        return apply_corrections(self.fitted, self.corrections, self.references, self.distances)

    @property
    def rank(self) -> np.ndarray:
        """Each image's place in the order, from 0."""
        return self.table["rank"].to_numpy()

    @property
    def pseudotime(self) -> np.ndarray:
        """Each image's place along the trajectory, from 0 to 1."""
        return self.table["pseudotime"].to_numpy()

    @property
    def angle_deg(self) -> np.ndarray:
        """The counter-clockwise turn that registers each image, in degrees."""
        return self.table["angle_deg"].to_numpy()

    @property
    def order(self) -> np.ndarray:
        """The indices of the images that are not excluded, from first to last."""
        order = np.argsort(self.rank)
        return order[~self.table["excluded"].to_numpy()[order]]

    @property
    def direction_known(self) -> bool:
        """Whether anything says which end is early."""
        return stated_direction(self.fitted, self.corrections) is not None

    @property
    def unresolved(self) -> list[tuple[int, int]]:
        """The first and last rank of each stretch whose images cannot be told apart."""
        return unresolved_stretches(self.table)

    @property
    def warnings(self) -> list[str]:
        """All that a reader of the order should be told, besides the verdict."""
        warnings = [*self.notes, *remarks_on(self.table, self.fitted, self.corrections)]
        if self.request.task != "register" and not self.direction_known:
            warnings.append(ARBITRARY_DIRECTION)
        return warnings

    @property
    def coordinate_names(self) -> tuple[str, str]:
        """What the first two columns of `coordinates` are."""
        if "fit" in self.fitted:
            return "time", "fit"
        return "first coordinate", "second coordinate"

    def distances_in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """Sort `references` and `distances` by rank.

        Returns
        -------
        references : ndarray, shape (M,)
        distances : ndarray, shape (M, M)
        """
        order = np.argsort(self.rank[self.references])
        return self.references[order], self.distances[np.ix_(order, order)]

    def reverse(self) -> "Ordering":
        """Run time the other way. This drops the pins, and is refused where there are known times.

        Returns
        -------
        Ordering
        """
        if "time" in self.table:
            raise EditError("Known times set the direction of this order. Change those instead.")
        return self._with(reverse=not stated_direction(self.fitted, self.corrections), pins={})

    def keep_direction(self) -> "Ordering":
        """Say that the first image is the earliest.

        Returns
        -------
        Ordering
        """
        return self._with(reverse=bool(stated_direction(self.fitted, self.corrections)))

    def turn_all(self, degrees: float) -> "Ordering":
        """Turn the whole set.

        Parameters
        ----------
        degrees : float
            Counter-clockwise.

        Returns
        -------
        Ordering
        """
        return self._with(turn_deg=(self.corrections.turn_deg + degrees) % 360)

    def mirror_all(self) -> "Ordering":
        """Swap left and right of the whole set, as it is shown registered.

        Returns
        -------
        Ordering
        """
        before = self.corrections
        return self._with(mirror_all=not before.mirror_all, turn_deg=-before.turn_deg % 360)

    def turn(self, image: int | str, degrees: float) -> "Ordering":
        """Turn one image further.

        Parameters
        ----------
        image : int or str
        degrees : float
            Counter-clockwise.

        Returns
        -------
        Ordering
        """
        row = self._row(image)
        return self._with_pose(row["name"], row["angle_deg"] + degrees, row["mirrored"])

    def mirror(self, image: int | str) -> "Ordering":
        """Swap left and right of one image, as it is shown registered.

        Parameters
        ----------
        image : int or str

        Returns
        -------
        Ordering
        """
        row = self._row(image)
        return self._with_pose(row["name"], -row["angle_deg"], not row["mirrored"])

    def move(self, image: int | str, rank: int) -> "Ordering":
        """Give one image another place in the order.

        Parameters
        ----------
        image : int or str
        rank : int
            From 0.

        Returns
        -------
        Ordering
        """
        name = self._row(image)["name"]
        if not 0 <= rank < len(self):
            raise EditError(f"Ranks run from 0 to {len(self) - 1}, not to {rank}.")
        others = [other for other in self.table.sort_values("rank")["name"] if other != name]
        neighbour = rank if stated_direction(self.fitted, self.corrections) else rank - 1
        move = (name, others[neighbour] if 0 <= neighbour < len(others) else None)
        pins = _without(self.corrections.pins, name)
        return self._with(moves=(*self.corrections.moves, move), pins=pins)

    def exclude(self, image: int | str, excluded: bool = True) -> "Ordering":
        """Leave an image out of the stacks, and of the next run's trajectory. It keeps its row.

        Parameters
        ----------
        image : int or str
        excluded : bool
            False takes it back in.

        Returns
        -------
        Ordering
        """
        name = self._row(image)["name"]
        others = tuple(other for other in self.corrections.excluded if other != name)
        if excluded and len(self.order) <= 3:
            raise EditError("An ordering needs at least 3 images.")
        return self._with(excluded=(*others, name) if excluded else others)

    def outline(self, image: int | str, corners: Polygon | None) -> "Ordering":
        """Say where the specimen is. The next run uses it.

        Parameters
        ----------
        image : int or str
        corners : array-like, shape (P, 2), or None
            (y, x) in pixels of the raw image. None removes the outline.

        Returns
        -------
        Ordering
        """
        name = self._row(image)["name"]
        outlines = _without(self.corrections.outlines, name)
        if corners is not None:
            if np.ndim(corners) != 2 or np.shape(corners)[1] != 2 or len(corners) < 3:
                raise EditError("An outline needs at least three (y, x) corners.")
            if cv2.contourArea(np.array(corners, np.float32)) < 4:
                raise EditError("This outline encloses nothing. Draw it around the specimen.")
            outlines[name] = np.asarray(corners, float).tolist()
        return self._with(outlines=outlines)

    def pin(self, image: int | str, side: str | None) -> "Ordering":
        """Keep an image in one half of the order. Pins also set the direction.

        Parameters
        ----------
        image : int or str
        side : {"early", "late", None}
            None removes the pin.

        Returns
        -------
        Ordering
        """
        if side not in ("early", "late", None):
            raise EditError(f"A pin is 'early' or 'late', not {side!r}.")
        name = self._row(image)["name"]
        pins = _without(self.corrections.pins, name)
        return self._with(pins=pins | {name: side} if side else pins)

    def with_known_times(self, times: Mapping[Any, float]) -> "Ordering":
        """Turn ranks into real time, from the times of a few images.

        Of three or more, any that are out of order move, and take their look-alikes with them.

        Parameters
        ----------
        times : mapping of image to float
            In any one unit, or as numbered stages. They replace all earlier known times.

        Returns
        -------
        Ordering
            Its table has `time`.
        """
        known = {self._row(image)["name"]: float(time) for image, time in times.items()}
        if known and (len(set(known.values())) < 2 or not np.isfinite(list(known.values())).all()):
            raise EditError("Give at least two images with different known times.")
        return self._with(known_times=known, steer=bool(known))

    def with_known_time(self, image: int | str, time: float | None) -> "Ordering":
        """Set one image's known time. Times take effect once two differ.

        Parameters
        ----------
        image : int or str
        time : float or None
            None clears it.

        Returns
        -------
        Ordering
        """
        name = self._row(image)["name"]
        if time is not None and not np.isfinite(time):
            raise EditError("A known time must be a number.")
        times = _without(self.corrections.known_times, name)
        times = times if time is None else times | {name: time}
        return self._with(known_times=times, steer=bool(times))

    def with_band(self, **changes: Any) -> "Ordering":
        """Change where and how `measure_profiles` measures.

        Parameters
        ----------
        **changes
            Fields of `Band`.

        Returns
        -------
        Ordering
        """
        return self._with(band=replace(self.corrections.band, **changes))

    def new_names(self, previous: "Ordering") -> dict[str, str]:
        """Find an earlier ordering's images among these, by their exact brightness.

        Parameters
        ----------
        previous : Ordering

        Returns
        -------
        dict of str to str
            From each one's old name to its name here. Empty if these are other images.
        """
        ours = self.fitted.drop_duplicates("brightness", keep=False)
        theirs = previous.fitted.drop_duplicates("brightness", keep=False)
        both = theirs.merge(ours, on="brightness", suffixes=("_before", ""))
        # Among many images, a few are equally bright by chance.
        are_the_same = len(both) > min(len(self), len(previous)) / 2
        return dict(zip(both["name_before"], both["name"])) if are_the_same else {}

    def following(self, previous: "Ordering") -> "Ordering":
        """Take over an earlier ordering's corrections, direction, handedness and orientation.

        Parameters
        ----------
        previous : Ordering

        Returns
        -------
        Ordering
        """
        names = self.new_names(previous)
        before = previous.fitted.assign(name=[names.get(n, n) for n in previous.fitted["name"]])
        fitted = _lined_up(self.fitted, before, self.request.mirror)
        return replace(self, fitted=fitted, corrections=previous.corrections.renamed(names))

    def _with(self, **changes: Any) -> "Ordering":
        return replace(self, corrections=replace(self.corrections, **changes))

    def _with_pose(self, name: str, shown_angle: float, mirrored: bool) -> "Ordering":
        angle = float(shown_angle - self.corrections.turn_deg)
        pose = (-angle, not mirrored) if self.corrections.mirror_all else (angle, bool(mirrored))
        return self._with(poses={**self.corrections.poses, name: pose})

    def _row(self, image: int | str) -> pd.Series:
        rows = self.table[self.table["name" if isinstance(image, str) else "index"] == image]
        if rows.empty:
            raise EditError(f"There is no image {image!r} among these {len(self)}.")
        return rows.iloc[0]


def _lined_up(fitted: pd.DataFrame, before: pd.DataFrame, may_mirror: bool) -> pd.DataFrame:
    """A fit's direction, handedness and common angle are arbitrary, so they take an earlier's."""
    both = fitted.merge(before, on="name", suffixes=("", "_before"))
    if len(both) < 2:
        return fitted
    fitted = fitted.copy()
    if rank_agreement(both["rank"].to_numpy(), both["rank_before"].to_numpy()) < 0:
        fitted[["rank", "pca_rank"]] = len(fitted) - 1 - fitted[["rank", "pca_rank"]]
        fitted["pseudotime"] = 1 - fitted["pseudotime"]
    flip = may_mirror and (both["mirrored"] != both["mirrored_before"]).mean() > 0.5
    sign = -1 if flip else 1
    common = np.exp(1j * np.radians(both["angle_deg_before"] - sign * both["angle_deg"])).sum()
    fitted["angle_deg"] = (sign * fitted["angle_deg"] + np.degrees(np.angle(common))) % 360
    fitted["mirrored"] ^= bool(flip)
    return fitted


def _without(mapping: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key != name}
