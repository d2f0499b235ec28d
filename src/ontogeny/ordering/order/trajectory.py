"""Find the trajectory through registered images, and judge it."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ontogeny.ordering.embedding import rank_agreement, ranks_of
from ontogeny.ordering.order.candidates import best_order, texture_weight
from ontogeny.ordering.order.evidence import gather_evidence
from ontogeny.ordering.order.path import is_chain, shortest_path
from ontogeny.ordering.order.resampling import resample
from ontogeny.ordering.order.verdict import Verdict, doubt_registration, judge
from ontogeny.ordering.plan import Choices, Plan
from ontogeny.ordering.prepare.tiles import Tiles
from ontogeny.ordering.register.alignment import plain_distances
from ontogeny.ordering.register.arrange import Arrangement, arrange
from ontogeny.ordering.register.poses import neighbour_weights
from ontogeny.ordering.register.refine import refined
from ontogeny.progress import Progress

WIDE_RANGE = 1.35  # large specimens over small, or bright over dim, past which growth is suspected
FOLLOWS_SHAPE = 0.7  # Spearman's rho
SIZE_WEIGHT = 0.7  # of size against the whole of shape, once it is known to be signal
LEAST_SIZE_SPREAD = 0.01  # of its logarithm
PATH_SWEEPS = (2, 18)  # the first few already show a set that is no chain
RIVAL_WEIGHT = 0.7  # of the spread among candidate orders, which resampling partly shows too


class Trajectory(NamedTuple):
    arranged: Arrangement
    time: np.ndarray  # (N,), increasing along the trajectory
    error: np.ndarray  # (N,), the standard error of each rank, as a fraction of the set
    coordinates: np.ndarray  # (N, k)
    eigenvalues: np.ndarray
    distances: np.ndarray  # among the references
    verdict: Verdict
    choices: Choices


def find_trajectory(tiles: Tiles, usable: np.ndarray, plan: Plan, progress: Progress) -> Trajectory:
    """Order on shape. Size, or a ring profile's brightness, joins in if it follows shape."""
    on_shape = _fit(tiles, usable, plan, progress)
    cue = "brightness" if tiles.are_profiles else "size"
    references = on_shape.arranged.references
    amount = (tiles.brightness if tiles.are_profiles else tiles.half_widths)[references]
    small, large = np.percentile(amount, [5, 95])
    is_open = plan.stages.normalises and getattr(plan.request, cue) == "auto"
    if not is_open or large <= WIDE_RANGE * small:
        return on_shape
    follows_shape = abs(rank_agreement(amount, on_shape.time[references])) > FOLLOWS_SHAPE
    if not follows_shape and on_shape.verdict.label != "no-trajectory":
        return on_shape
    with_cue = _fit(tiles, usable, plan.choosing(**{cue: "signal"}), progress)
    if follows_shape:
        return with_cue
    if with_cue.verdict.label != "reliable":
        return on_shape
    reason = f"The order rests on {cue} alone, as shape shows no trend."
    advice = f"If {cue} does tell age, set it to 'signal'."
    return with_cue._replace(verdict=Verdict("uncertain", reason, advice))


def uses_size(plan: Plan) -> bool:
    """Whether size, which the tiles have lost, must join their features."""
    return plan.stages.normalises and plan.choices.size == "signal"


def size_feature(
    sizes: np.ndarray, reference_sizes: np.ndarray, shape_distances: np.ndarray
) -> np.ndarray:
    """Log sizes, scaled to weigh against the distances between shapes."""
    scaled = sizes * SIZE_WEIGHT * np.median(shape_distances)
    return (scaled / (reference_sizes.std() + LEAST_SIZE_SPREAD)).astype(np.float32)


# NumPy and SciPy each keep threads spinning, and on matrices this small they slow each other down.
@threadpool_limits.wrap(limits=1, user_api="blas")
def _fit(tiles: Tiles, usable: np.ndarray, plan: Plan, progress: Progress) -> Trajectory:
    arranged = arrange(tiles, usable, plan, progress)
    references = arranged.references
    view = _View(arranged.vectors[references], arranged.distances)
    if uses_size(plan):
        sizes = np.log(tiles.half_widths)
        cue = size_feature(sizes, sizes[references], view.distances[references])
        view = view.joined(cue[:, None], references)
    among = view.distances[references]
    eigenvalues, coordinates = plan.stages.embed(plan.kernel(among), arranged.pair_angles)
    time, polished = _polished(among, coordinates[:, 0], plan)
    spread = np.zeros(len(references))
    if plan.stages.is_robust and not polished:
        features = _textures(tiles, plan)
        texture = plain_distances(features[references], features[references])
        time, share, spread = best_order(among, texture, coordinates[:, 0], plan)
        if share:
            # An outlier's pixels are like no others, so only its texture can place it.
            view = view._replace(distances=view.distances * ~arranged.outlier[:, None])
            view = view.joined(features * texture_weight(among, texture, share), references)
            among = view.distances[references]
            eigenvalues, coordinates = plan.stages.embed(plan.kernel(among), None)
        coordinates[:, 0] = time
        time, polished = _polished(among, time, plan)
    error, stability = resample(view.vectors, among, coordinates[:, 0], plan, progress)
    error = np.hypot(error, RIVAL_WEIGHT * spread * (not polished))
    verdict = judge(gather_evidence(among, time, stability, error))

    # The coordinate flattens towards both ends, so other images are placed by rank.
    place = (ranks_of(time) + 0.5) / len(time)
    of_references = np.c_[place, error, coordinates]
    everyone = _extended(view.distances, references, of_references)
    pose = arranged.pose
    if plan.stages.is_robust and plan.request.task != "order" and not polished:
        pose = refined(pose, arranged.descriptors, everyone[:, 0], references)
    return Trajectory(
        arranged=arranged._replace(pose=pose),
        time=everyone[:, 0],
        error=everyone[:, 1],
        coordinates=everyone[:, 2:],
        eigenvalues=eigenvalues,
        distances=among,
        verdict=doubt_registration(verdict, pose.angles, arranged.outlier),
        choices=plan.choosing(shortest_path=polished).choices,
    )


class _View(NamedTuple):
    """What the images are compared by."""

    vectors: np.ndarray  # (references, F)
    distances: np.ndarray  # (N, references)

    def joined(self, features: np.ndarray, references: np.ndarray) -> "_View":
        """With further features (N, F)."""
        further = plain_distances(features, features[references])
        further[references, np.arange(len(references))] = 0
        return _View(np.c_[self.vectors, features[references]], np.hypot(self.distances, further))


def _textures(tiles: Tiles, plan: Plan) -> np.ndarray:
    """(N, features), of the channels that set the order."""
    if tiles.textures is None:
        return np.empty((len(tiles), 0), np.float32)
    features = tiles.textures[:, list(plan.choices.order_channels)].reshape(len(tiles), -1)
    return features - features.mean(axis=0)


def _polished(distances: np.ndarray, time: np.ndarray, plan: Plan) -> tuple[np.ndarray, bool]:
    """The times along the shortest path, if that is asked for or suits them; and whether so."""
    is_open = plan.stages.is_robust and plan.request.shortest_path is None and not uses_size(plan)
    if not is_open and not plan.choices.shortest_path:
        return time, False
    path = np.argsort(time, kind="stable")
    for sweeps in PATH_SWEEPS:
        path = shortest_path(distances, path, sweeps)
        if is_open and not is_chain(distances, path, time):
            return time, False
    path = path if rank_agreement(np.argsort(path), time) >= 0 else path[::-1]
    return np.sort(time)[np.argsort(path)], True


def _extended(distances: np.ndarray, references: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The references' values, and for each other image a weighted mean of its nearest ones'."""
    everyone = neighbour_weights(distances) @ values
    everyone[references] = values
    return everyone
