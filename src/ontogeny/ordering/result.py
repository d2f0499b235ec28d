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
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.thumbnails import Polygon
from ontogeny.ordering.verdict import Verdict

ARBITRARY_DIRECTION = "The direction of time is arbitrary until you say which end is early."


@dataclass(frozen=True, eq=False)
class Ordering:
    """The result of `order_snapshots`. It never changes: each fix returns a new one.

    Arrays have one row per image, in input order. A fix takes an image's index or its name.
    """

    fitted: pd.DataFrame  # before corrections; read `table` instead
    verdict: Verdict
    settings: OrderSettings
    eigenvalues: np.ndarray
    coordinates: np.ndarray  # (N, k) embedding; the first column orders the images
    references: np.ndarray  # the images that define the trajectory
    distances: np.ndarray  # among the references
    notes: tuple[str, ...] = ()
    corrections: Corrections = field(default_factory=Corrections)

    def __len__(self) -> int:
        return len(self.fitted)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows of order.csv."""
        return apply_corrections(self.fitted, self.corrections)

    @property
    def rank(self) -> np.ndarray:
        return self.table["rank"].to_numpy()

    @property
    def pseudotime(self) -> np.ndarray:
        return self.table["pseudotime"].to_numpy()

    @property
    def angle_deg(self) -> np.ndarray:
        return self.table["angle_deg"].to_numpy()

    @property
    def order(self) -> np.ndarray:
        """Indices of the images that are not excluded, from first to last."""
        order = np.argsort(self.rank)
        return order[~self.table["excluded"].to_numpy()[order]]

    @property
    def direction_known(self) -> bool:
        return stated_direction(self.fitted, self.corrections) is not None

    @property
    def warnings(self) -> list[str]:
        """Everything that a reader of the order should be told, besides the verdict."""
        warnings, flagged = list(self.notes), self.table["name"][self.table["outlier"]].tolist()
        if flagged:
            warnings.append(f"Unlike all others, so ranked by guess: {', '.join(flagged[:8])} ({len(flagged)} in all).")
        if absent := sorted(self.corrections.names - set(self.table["name"])):
            warnings.append(
                f"You corrected images that are not in this set: {', '.join(absent[:8])} ({len(absent)} in all)."
            )
        known = self.table["name"].map(dict(self.corrections.known_times)).dropna()
        if known.nunique() > 2 and (rho := known.rank().corr(self.table["rank"][known.index].rank())) < 0.8:
            warnings.append(f"The known times contradict this order (rho {rho:.2f}), so do not trust the other times.")
        if self.settings.task != "register" and not self.direction_known:
            warnings.append(ARBITRARY_DIRECTION)
        return warnings

    @property
    def coordinate_names(self) -> tuple[str, str]:
        return ("time", "fit") if "fit" in self.fitted else ("first coordinate", "second coordinate")

    def distances_in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The reference images in order, and the distances among them."""
        order = np.argsort(self.rank[self.references])
        return self.references[order], self.distances[np.ix_(order, order)]

    def reverse(self) -> "Ordering":
        """Run time the other way. This drops the pins, and is refused where known times set the direction."""
        if "time" in self.table:
            raise EditError("Known times set the direction of this order. Change those instead.")
        return self._with(reverse=not stated_direction(self.fitted, self.corrections), pins={})

    def keep_direction(self) -> "Ordering":
        """Say that the first image is the earliest."""
        return self._with(reverse=bool(stated_direction(self.fitted, self.corrections)))

    def turn_all(self, degrees: float) -> "Ordering":
        """Turn the whole set counter-clockwise."""
        return self._with(turn_deg=(self.corrections.turn_deg + degrees) % 360)

    def turn(self, image: int | str, degrees: float) -> "Ordering":
        row = self._row(image)
        pose = (float(row["angle_deg"] + degrees - self.corrections.turn_deg), bool(row["mirrored"]))
        return self._with(poses={**self.corrections.poses, row["name"]: pose})

    def mirror(self, image: int | str) -> "Ordering":
        """Swap left and right of one image, as it is shown registered."""
        row = self._row(image)
        pose = (float(-row["angle_deg"] - self.corrections.turn_deg), not row["mirrored"])
        return self._with(poses={**self.corrections.poses, row["name"]: pose})

    def move(self, image: int | str, rank: int) -> "Ordering":
        name = self._row(image)["name"]
        if not 0 <= rank < len(self):
            raise EditError(f"Ranks run from 0 to {len(self) - 1}, not to {rank}.")
        others = [other for other in self.table.sort_values("rank")["name"] if other != name]
        neighbour = rank if stated_direction(self.fitted, self.corrections) else rank - 1
        move = (name, others[neighbour] if 0 <= neighbour < len(others) else None)
        return self._with(moves=(*self.corrections.moves, move), pins=_without(self.corrections.pins, name))

    def exclude(self, image: int | str, excluded: bool = True) -> "Ordering":
        """Leave an image out of the stacks, and out of the next run's trajectory. It keeps its row."""
        name = self._row(image)["name"]
        others = tuple(other for other in self.corrections.excluded if other != name)
        if excluded and len(self.order) <= 3:
            raise EditError("An ordering needs at least 3 images.")
        return self._with(excluded=(*others, name) if excluded else others)

    def outline(self, image: int | str, corners: Polygon | None) -> "Ordering":
        """Say where the specimen is, as (y, x) corners in the raw image. The next run uses it."""
        name = self._row(image)["name"]
        if corners is not None and (np.ndim(corners) != 2 or np.shape(corners)[1] != 2 or len(corners) < 3):
            raise EditError("An outline needs at least three (y, x) corners.")
        if corners is not None and cv2.contourArea(np.array(corners, np.float32)) < 4:
            raise EditError("This outline encloses nothing. Draw it around the specimen.")
        drawn = {} if corners is None else {name: np.asarray(corners, float).tolist()}
        return self._with(outlines=_without(self.corrections.outlines, name) | drawn)

    def pin(self, image: int | str, side: str | None) -> "Ordering":
        """Pin an image as "early" or "late". Pins set the direction, and keep the image in that half."""
        if side not in ("early", "late", None):
            raise EditError(f"A pin is 'early' or 'late', not {side!r}.")
        name = self._row(image)["name"]
        return self._with(pins=_without(self.corrections.pins, name) | ({name: side} if side else {}))

    def with_known_times(self, times: Mapping[Any, float]) -> "Ordering":
        """Turn ranks into real time from the times, or numbered stages, of a few images."""
        known = {self._row(image)["name"]: float(time) for image, time in times.items()}
        if known and (len(set(known.values())) < 2 or not np.isfinite(list(known.values())).all()):
            raise EditError("Give at least two images with different known times.")
        return self._with(known_times=known)

    def with_known_time(self, image: int | str, time: float | None) -> "Ordering":
        """Set or clear one image's known time. Times take effect once two differ."""
        name = self._row(image)["name"]
        if time is not None and not np.isfinite(time):
            raise EditError("A known time must be a number.")
        return self._with(
            known_times=_without(self.corrections.known_times, name) | ({} if time is None else {name: time})
        )

    def new_names(self, previous: "Ordering") -> dict[str, str]:
        """What an earlier ordering's images are called here. They are known by their exact brightness."""
        ours, theirs = (one.fitted.drop_duplicates("brightness", keep=False) for one in (self, previous))
        both = theirs.merge(ours, on="brightness", suffixes=("_before", ""))
        # Among many images, a few are equally bright by chance.
        return dict(zip(both["name_before"], both["name"])) if len(both) > min(len(self), len(previous)) / 2 else {}

    def following(self, previous: "Ordering") -> "Ordering":
        """This fit with an earlier one's corrections, direction, handedness and orientation."""
        fitted, names = self.fitted.copy(), self.new_names(previous)
        before = previous.fitted.assign(name=[names.get(name, name) for name in previous.fitted["name"]])
        both = fitted.merge(before, on="name", suffixes=("", "_before"))
        if len(both) > 1:
            if rank_agreement(both["rank"].to_numpy(), both["rank_before"].to_numpy()) < 0:
                fitted[["rank", "pca_rank"]] = len(fitted) - 1 - fitted[["rank", "pca_rank"]]
                fitted["pseudotime"] = 1 - fitted["pseudotime"]
            flip = self.settings.mirror and (both["mirrored"] != both["mirrored_before"]).mean() > 0.5
            sign = -1 if flip else 1
            common = np.exp(1j * np.radians(both["angle_deg_before"] - sign * both["angle_deg"])).sum()
            fitted["angle_deg"] = (sign * fitted["angle_deg"] + np.degrees(np.angle(common))) % 360
            fitted["mirrored"] ^= bool(flip)
        return replace(self, fitted=fitted, corrections=previous.corrections.renamed(names))

    def _with(self, **changes: Any) -> "Ordering":
        return replace(self, corrections=replace(self.corrections, **changes))

    def _row(self, image: int | str) -> pd.Series:
        rows = self.table[self.table["name" if isinstance(image, str) else "index"] == image]
        if rows.empty:
            raise EditError(f"There is no image {image!r} among these {len(self)}.")
        return rows.iloc[0]


def _without(mapping: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key != name}
