"""Find the trajectory through registered images, and judge it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ontogeny.ordering.arrange import Arrangement, arrange
from ontogeny.ordering.embedding import diffusion_map, kernel, rank_agreement, ranks_of, vector_diffusion_map
from ontogeny.ordering.features import with_brightness
from ontogeny.ordering.geodesic import geodesic_coordinate, unfolds
from ontogeny.ordering.path import is_chain, shortest_path
from ontogeny.ordering.registration import neighbour_weights
from ontogeny.ordering.resampling import resample
from ontogeny.ordering.settings import OrderSettings
from ontogeny.ordering.tiles import Tiles
from ontogeny.ordering.verdict import Verdict, doubt_registration, gather_evidence, judge
from ontogeny.progress import Progress

WIDE_RANGE = 1.35  # large over small specimens, or bright over dim profiles, beyond which growth is suspected
SIZE_WEIGHT = 0.7  # of size against the whole of shape, once it is known to be signal
RIVAL_WEIGHT = 0.5  # of the difference between two methods' ranks, as an error of either


class Trajectory(NamedTuple):
    time: np.ndarray  # (N,), increasing along the trajectory
    error: np.ndarray  # (N,), standard error of each rank as a fraction of the set
    coordinates: np.ndarray  # (N, k)
    eigenvalues: np.ndarray
    distances: np.ndarray  # among the references
    verdict: Verdict
    settings: OrderSettings


def find_trajectory(
    tiles: Tiles, usable: np.ndarray, settings: OrderSettings, progress: Progress
) -> tuple[Arrangement, Trajectory]:
    """Order on shape. Size, and the brightness of ring profiles, join in where they vary widely and follow shape."""
    name, amount = ("brightness", tiles.brightness) if tiles.are_profiles else ("size", tiles.half_widths)
    open_roles: dict[str, Any] = {
        role: "nuisance" for role in ("size", "brightness") if getattr(settings, role) == "auto"
    }
    arranged, on_shape = _fit(tiles, usable, settings.changed(open_roles), progress)
    small, large = np.percentile(amount[arranged.references], [5, 95])
    if name not in open_roles or large <= WIDE_RANGE * small:
        return arranged, on_shape
    follows_shape = abs(rank_agreement(amount[arranged.references], on_shape.time[arranged.references])) > 0.7
    if not follows_shape and on_shape.verdict.label != "no-trajectory":
        return arranged, on_shape
    rearranged, with_cue = _fit(tiles, usable, settings.changed(open_roles | {name: "signal"}), progress)
    if follows_shape:
        return rearranged, with_cue
    if with_cue.verdict.label != "reliable":
        return arranged, on_shape
    reason = f"The order rests on {name} alone, as shape shows no trend."
    doubt = Verdict("uncertain", reason, f"If {name} does tell age, set it to 'signal'.")
    return rearranged, with_cue._replace(verdict=doubt)


def _fit(
    tiles: Tiles, usable: np.ndarray, settings: OrderSettings, progress: Progress
) -> tuple[Arrangement, Trajectory]:
    arranged = arrange(with_brightness(tiles, settings), usable, settings, progress)
    sizes = np.log(tiles.half_widths) if settings.method == "auto" and settings.size == "signal" else None
    return arranged, _trace(arranged, sizes, settings, progress)


def size_feature(sizes: np.ndarray, reference_sizes: np.ndarray, shape_distances: np.ndarray) -> np.ndarray:
    """Log sizes, scaled to weigh against the distances between shapes."""
    return (sizes * SIZE_WEIGHT * np.median(shape_distances) / (reference_sizes.std() + 0.01)).astype(np.float32)


def _trace(arranged: Arrangement, sizes: np.ndarray | None, settings: OrderSettings, progress: Progress) -> Trajectory:
    references, distances, vectors = arranged.references, arranged.distances, arranged.vectors[arranged.references]
    if sizes is not None:
        cue = size_feature(sizes, sizes[references], distances[references])
        distances, vectors = np.hypot(distances, cue[:, None] - cue[references]), np.c_[vectors, cue[references]]
    among = distances[references]
    weights = kernel(among, settings)
    if settings.method == "paper" and arranged.pair_angles is not None:
        eigenvalues, coordinates = vector_diffusion_map(weights, arranged.pair_angles)
    else:
        eigenvalues, coordinates = diffusion_map(weights)
    time = coordinates[:, 0]
    error, stability = resample(vectors, among, time, settings, progress)
    polished = settings.shortest_path
    if polished is not False:
        path = shortest_path(among, np.argsort(time, kind="stable"))
        path = path if rank_agreement(np.argsort(path), time) >= 0 else path[::-1]
        polished = polished or (sizes is None and is_chain(among, path, time))
        time = np.sort(time)[np.argsort(path)] if polished else time
    verdict = judge(gather_evidence(among, time, stability))
    if settings.method == "auto" and verdict.label != "reliable" and not polished and among.any():
        other = geodesic_coordinate(among, time)
        error = np.hypot(error, RIVAL_WEIGHT * (ranks_of(other) - ranks_of(time)) / len(time))
        if unfolds(among, other, time):
            time = coordinates[:, 0] = other
    # The coordinate flattens towards both ends, so other images are placed by rank.
    place = (ranks_of(time) + 0.5) / len(time)
    everyone = _extend(distances, references, np.c_[place, error, coordinates])
    verdict = doubt_registration(verdict, arranged.pose.angles, arranged.outlier)
    settings = replace(settings, shortest_path=polished)
    return Trajectory(everyone[:, 0], everyone[:, 1], everyone[:, 2:], eigenvalues, among, verdict, settings)


def _extend(distances: np.ndarray, references: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Give every other image the weighted mean of its nearest references' values."""
    everyone = neighbour_weights(distances) @ values
    everyone[references] = values
    return everyone
