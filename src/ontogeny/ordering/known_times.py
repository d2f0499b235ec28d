"""What the times or stages of a few images say about all the others."""

import numpy as np
import pandas as pd
import scipy

from ontogeny.ordering.embedding import local_scales, ranks_of

FEWEST_TO_STEER = 3
NEIGHBOURS = 12  # one in so many images is near enough to share another's error
REACH = 1.5
DOUBT = 0.05  # the variance of a known image's own error, against the shared one


def steered(
    rank: np.ndarray, references: np.ndarray, distances: np.ndarray, known: dict[int, float]
) -> np.ndarray:
    """New ranks, in which the known images are in order and their look-alikes have followed.

    The known images swap places among themselves. Their moves are spread to the others by Gaussian
    process regression on `distances`, which are among the `references`.
    """
    rows = np.array(list(known), int)
    if len(rows) < FEWEST_TO_STEER:
        return rank
    wanted = np.empty(len(rows))
    wanted[np.lexsort((rank[rows], list(known.values())))] = np.sort(rank[rows])
    moves = wanted - rank[rows]
    if not moves.any():
        return rank
    place = rank.astype(float)
    among = pd.Index(references).get_indexer(rows)
    seen = among[among >= 0]
    if len(seen):
        neighbour = min(len(references) - 1, max(3, len(references) // NEIGHBOURS))
        reach = REACH * local_scales(distances, neighbour).astype(float)
        alike = np.exp(-np.square(distances[:, seen]) / np.outer(reach, reach[seen]))
        weights = np.linalg.lstsq(alike[seen] + DOUBT * np.eye(len(seen)), moves[among >= 0])[0]
        place[references] += (alike @ weights).clip(moves.min(), moves.max())
    place[rows] = wanted
    return ranks_of(place)


def calibrated(place: np.ndarray, known_places: np.ndarray, known_times: np.ndarray) -> np.ndarray:
    """Times from places in the order, with specimens spread evenly between the known ones."""
    stages = pd.Series(known_places).groupby(known_times).agg(["mean", "size"])
    anchors = scipy.optimize.isotonic_regression(stages["mean"], weights=stages["size"]).x
    # Known times that contradict the order end up at one place, and are averaged there.
    times = pd.Series(stages.index).groupby(anchors).mean()
    pace = np.ptp(known_times) / max(np.ptp(known_places), 1)
    beyond = place - place.clip(times.index[0], times.index[-1])
    return np.interp(place, times.index, times) + pace * beyond


def left_out_times(rank: np.ndarray, known: dict[int, float]) -> np.ndarray:
    """The time that each known image gets from its unsteered rank and the other known ones."""
    places = rank[list(known)]
    times = np.array(list(known.values()))
    others = ~np.eye(len(times), dtype=bool)
    return np.array(
        [calibrated(places[~rest], places[rest], times[rest])[0] for rest in others], float
    )
