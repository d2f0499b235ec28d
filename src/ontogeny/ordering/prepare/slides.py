"""Cut images that hold several specimens into one snapshot each."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.measure import regionprops
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from ontogeny.errors import InputError
from ontogeny.filters import smooth
from ontogeny.ordering.prepare.discs import disc
from ontogeny.progress import Progress, in_threads, silent
from ontogeny.stack import Cut, LazyFrames, Stack, is_blank

WIDTH = 400  # pixels, at which specimens are sought
SAMPLE = 6  # images that say whether a set is of slides
FAINTEST = 0.67  # of Otsu's threshold
GAP = 3  # pixels: a ring of nuclei with gaps this small is closed
NECK = 0.55  # of a specimen's thickness: two that touch are joined by less
SMALLEST = 0.3  # of a typical specimen's area
NARROWEST = 40  # pixels of the raw image; narrower pieces are cells or dirt
LEAST_SOLIDITY = 0.85
MARGIN = 1.35  # a cut's side, over the longest specimens' length
SAME_SPECIMEN = 0.3  # of a cut's side
AT_EDGE = 0.3  # of a specimen's width lies along the image's edge, if that cuts it


def cut_out(stack: Stack, asked: bool | None = None, progress: Progress = silent) -> Stack:
    """The snapshots of a set. Unless `asked`, it is cut only if most images hold several."""
    if asked is False or stack.cuts or stack.size("Y") == 1:
        return stack

    def look(index: int) -> list[Cut]:
        return _specimens(stack.float_frame(index), index)

    sample = range(0, len(stack), len(stack) // SAMPLE + 1)
    whole = (sum(not cut.at_edge for cut in look(index)) for index in sample)
    if not asked and np.mean([count > 1 for count in whole]) <= 0.5:
        return stack
    found = in_threads(look, range(len(stack)), "Finding specimens", progress)
    cuts = [cut._replace(number=at) for of_one in found for at, cut in enumerate(of_one, 1)]
    if not cuts:
        return stack
    side = round(MARGIN * np.percentile([cut.side for cut in cuts], 90))
    return with_cuts(stack, tuple(cut._replace(side=side) for cut in cuts))


def cut_again(snapshots: Stack, centres: np.ndarray, slides: Stack) -> Stack:
    """Cut the `slides` anew, at rows of (image, y, x). A cut that was only moved keeps its name."""
    within = np.array([len(slides), *slides.frame_shape[2:]]) - 0.5
    if not len(centres) or ((centres < -0.5) | (centres >= within)).any():
        raise InputError("Put a cut on each specimen, and none outside the images.")
    side = snapshots.cuts[0].side
    unclaimed = list(snapshots.cuts)
    cuts: list[Cut] = []
    for image, y, x in centres.tolist():
        here = [cut for cut in unclaimed if cut.image == round(image)]
        nearest = min(here, key=lambda cut: np.hypot(cut.y - y, cut.x - x), default=None)
        if nearest and np.hypot(nearest.y - y, nearest.x - x) < SAME_SPECIMEN * side:
            unclaimed.remove(nearest)
            cuts.append(nearest._replace(y=y, x=x))
        else:
            taken = [cut.number for cut in (*snapshots.cuts, *cuts) if cut.image == round(image)]
            cuts.append(Cut(round(image), y, x, side, False, max(taken, default=0) + 1))
    return with_cuts(slides, tuple(sorted(cuts, key=lambda cut: (cut.image, cut.number))))


def with_cuts(stack: Stack, cuts: tuple[Cut, ...]) -> Stack:
    """A lazy stack of squares. In each, what lies nearer to another specimen is background."""
    side = cuts[0].side
    names = stack.image_names
    centres: dict[int, list[tuple[float, float]]] = {}
    for cut in cuts:
        centres.setdefault(cut.image, []).append((cut.y, cut.x))
    axes = "".join(axis for axis in "CZYX" if axis in stack.axes)
    shape = [side if axis in "YX" else stack.size(axis) for axis in axes]
    frame_of = lru_cache(2)(stack.frame)

    def read(index: int) -> np.ndarray:
        cut = cuts[index]
        return _square(frame_of(cut.image), cut, np.array(centres[cut.image])).reshape(shape)

    return replace(
        stack,
        data=LazyFrames(read, (len(cuts), *shape), stack.dtype),
        axes="N" + axes,
        names=tuple(f"{names[cut.image]} #{cut.number}" for cut in cuts),
        timestamps=(),
        pixel_sizes=tuple(stack.pixel_sizes[cut.image] for cut in cuts if stack.pixel_sizes),
        cuts=cuts,
        uncut=stack,
    )


def _square(frame: np.ndarray, cut: Cut, centres: np.ndarray) -> np.ndarray:
    y, x = (round(at) - cut.side // 2 + np.arange(cut.side) for at in (cut.y, cut.x))
    rows, columns = y.clip(0, frame.shape[2] - 1), x.clip(0, frame.shape[3] - 1)
    square = frame[:, :, rows[:, None], columns]
    foreign = (rows != y)[:, None] | (columns != x)
    own = np.hypot((y - cut.y)[:, None], x - cut.x)
    for other_y, other_x in centres[np.hypot(*(centres - (cut.y, cut.x)).T) < 1.5 * cut.side]:
        foreign |= np.hypot((y - other_y)[:, None], x - other_x) < own
    rim = square[:, :, ~foreign & (own >= np.percentile(own[~foreign], 80))]
    background = np.median(rim, axis=2).astype(frame.dtype)
    return np.where(foreign, background[..., None, None], square)


def _specimens(frame: np.ndarray, index: int) -> list[Cut]:
    """In reading order. Each `side` is that specimen's own length."""
    factor = max(1, max(frame.shape[2:]) / WIDTH)
    size = [max(1, round(side / factor)) for side in frame.shape[:1:-1]]
    planes = [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in frame.max(axis=1)]
    contrasts = [_contrast(plane) for plane in planes if not is_blank(plane)]
    if not contrasts:
        return []
    signal = smooth(np.sqrt(np.max(contrasts, axis=0)), 1)
    low = np.percentile(signal, 10)
    lit = (signal > low + (threshold_otsu(signal) - low) * FAINTEST).astype(np.uint8)
    regions = regionprops(_separated(lit))
    areas = np.array([region.area for region in regions])
    typical = np.average(areas, weights=areas) if regions else 0
    cuts = []
    for region in regions:
        is_large = region.area > SMALLEST * typical
        width = region.equivalent_diameter_area
        if is_large and width * factor > NARROWEST and region.solidity > LEAST_SOLIDITY:
            on_edge = (region.coords == 0) | (region.coords == np.array(lit.shape) - 1)
            y, x = (np.array(region.centroid) + 0.5) * factor - 0.5
            length = round(region.axis_major_length * factor)
            cuts.append(
                Cut(index, float(y), float(x), length, bool(on_edge.sum() > AT_EDGE * width))
            )
    return sorted(cuts, key=lambda cut: (round(cut.y / cuts[0].side - 0.5), cut.x))


def _contrast(plane: np.ndarray) -> np.ndarray:
    """From 0 on the background to about 1, for bright specimens or dark ones."""
    plane = smooth(plane, 1)
    background = np.median(np.r_[plane[0], plane[-1], plane[:, 0], plane[:, -1]])
    dark, bright = np.percentile(plane, [0.5, 99.5]) - background
    return ((plane - background) / (dark if -dark > bright else bright + 1e-30)).clip(0, 1)


def _separated(lit: np.ndarray) -> np.ndarray:
    """A label for each body. Hollow ones are filled, and touching ones are parted at the neck."""
    closed = cv2.morphologyEx(lit, cv2.MORPH_CLOSE, disc(GAP))
    solid = ndimage.binary_fill_holes(closed)
    # Touching bodies enclose a gap between them, which is far smaller than a hollow.
    holes, _ = ndimage.label(solid & (closed == 0))
    is_gap = np.bincount(holes.ravel()) < SMALLEST * np.bincount(holes.ravel())[1:].max(initial=0)
    depth = ndimage.distance_transform_edt(solid & ~(is_gap[holes] & (holes > 0)))
    levelled = reconstruction(NECK * depth, depth)
    cores, _ = ndimage.label(local_maxima(levelled) & solid)
    return watershed(-depth, cores, mask=solid)
