"""Speed as a ratio to a peer, both timed in this run. Needs the extra `benchmark`."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import tifffile
from material import Sequence, line, options, seconds

import ontogeny
from ontogeny.ordering.alignment import align_pairs
from ontogeny.ordering.polar import describe
from ontogeny.progress import THREADS, in_threads, silent
from ontogeny.simulate.microwell import microwells
from ontogeny.simulate.snapshots import embryo_sections
from ontogeny.tracking.detection.detector import choose_detector


def compare(task, peer, theirs, ours):
    line(task, peer, theirs, ours, f"{theirs / ours:.1f}x")


def exhaustive_search(images):
    """The paper's search, written well: turn every image 36 times, with one matrix product per angle."""
    flat, width = images.reshape(len(images), -1), images.shape[-1]
    best, angle = np.full((len(images),) * 2, -np.inf, "f4"), np.zeros((len(images),) * 2, "f4")
    for degrees in range(0, 360, 10):
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2,) * 2, degrees, 1)
        products = np.array([cv2.warpAffine(image, matrix, (width, width)).ravel() for image in images]) @ flat.T
        angle[products > best] = degrees
        np.maximum(best, products, out=best)
    return angle


def ordering(given):
    images = embryo_sections(2000, 100, seed=77).images.data.max(axis=1).astype("f4")
    ours = seconds(lambda: align_pairs(describe(images[:1000, None])), 3)
    compare("align 1,000 images", "exhaustive search", seconds(lambda: exhaustive_search(images[:1000])), ours)
    ours = seconds(lambda: ontogeny.order_snapshots(images), 2)
    compare("order 2,000 images, whole call", "that search alone", seconds(lambda: exhaustive_search(images)), ours)
    fixed = tifffile.imread(given.data / "ordering" / "fly-fixed" / "snapshots.tif")
    line("order fly-fixed", "", "", seconds(lambda: ontogeny.order_snapshots(fixed), 2), "")


def link(data):
    return ontogeny.tracks_table(ontogeny.track_cells(points=data.points, diameter=data.diameter))


def linking(given):
    from laptrack import LapTrack

    for name in ("HeLa-01", "PSC-01", "worm-lineage"):
        data = Sequence(given, name)
        reach = (1.5 * data.diameter) ** 2
        peer = LapTrack(cutoff=reach, splitting_cutoff=reach, gap_closing_cutoff=reach)
        axes = [axis for axis in "zyx" if axis in data.points]
        theirs = seconds(partial(peer.predict_dataframe, data.points, axes, frame_col="t"), 2)
        ours = seconds(partial(link, data), 2)
        compare(f"link {name}", f"LapTrack {version('laptrack')}", theirs, ours)


def detect(movie, diameter):
    stack = ontogeny.Stack(movie, "TYX")
    detector = choose_detector(stack, ontogeny.TrackSettings(diameter=diameter))
    return list(in_threads(lambda t: detector(stack.float_frame(t)[0], t), range(len(movie)), "", silent))


def detection(given):
    import trackpy
    from skimage.feature import canny
    from skimage.transform import hough_circle, hough_circle_peaks

    def on_all_cores(work, movie):
        with ThreadPoolExecutor(THREADS) as pool:
            return seconds(lambda: list(pool.map(work, movie)))

    trackpy.quiet()
    nuclei = Sequence(given, "HeLa-01").movie
    trackpy.locate(nuclei[0], 27)  # compiles it
    theirs = min(
        on_all_cores(lambda frame: trackpy.locate(frame, 27), nuclei), seconds(lambda: trackpy.batch(nuclei, 27))
    )
    compare("find nuclei, HeLa-01", f"trackpy {version('trackpy')}", theirs, seconds(lambda: detect(nuclei, 26), 2))
    cells, radii = tifffile.imread(given.data / "tracking" / "hsc-brightfield" / "movie.tif"), np.arange(7, 13)

    def circles(frame):
        return hough_circle_peaks(hough_circle(canny(frame, 1.5), radii), radii, 10, 10, total_num_peaks=200)

    ours, peer = seconds(lambda: detect(cells, 20), 2), f"scikit-image {version('scikit-image')}"
    compare("find circles, hsc-brightfield", f"{peer}: edges, circles, peaks", on_all_cores(circles, cells), ours)
    edges = [canny(frame, 1.5) for frame in cells]
    compare("the same", "its hough_circle alone", on_all_cores(lambda frame: hough_circle(frame, radii), edges), ours)


def batch(given):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"well{seed}.tif" for seed in range(24)]
        for seed, file in enumerate(files):
            ontogeny.write_stack(microwells(diameter=10, seed=100 + seed).images, file)

        def run(workers):
            command = [
                sys.executable,
                "-m",
                "ontogeny",
                "batch",
                *files,
                "-o",
                f"{folder}/{workers}",
                f"--workers={workers}",
            ]
            return seconds(lambda: subprocess.run(command, check=True, capture_output=True))

        compare("batch of 24 simulated wells, two workers", "one worker", run(1), run(2))


PARTS = {part.__name__: part for part in (ordering, linking, detection, batch)}

if __name__ == "__main__":
    given = options(__doc__, PARTS)
    line("task", "peer", "peer, s", "ours, s", "ratio")
    for part in given.parts:
        PARTS[part](given)
