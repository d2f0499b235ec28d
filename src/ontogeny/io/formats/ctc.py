"""Cell Tracking Challenge folders: a label image per frame, and a line per unbroken track.

A line is `label begin end parent`.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from scipy.spatial import cKDTree

from ontogeny.calibration import Calibration
from ontogeny.errors import InputError
from ontogeny.io.files import read_text
from ontogeny.io.formats.graph import imported
from ontogeny.io.images import open_images
from ontogeny.lineage.build import link_tracks
from ontogeny.lineage.cells import follow
from ontogeny.lineage.model import Lineage
from ontogeny.lineage.outlines import gathered
from ontogeny.stack import MAX_FRAME_PIXELS, Stack
from ontogeny.tracking.detection.masks import sighting_of
from ontogeny.tracking.labels import has_masks, tracked_masks

MOST_LABELS = 65_535
MARKER_RADIUS = 0.25  # diameters: the ball that stands for a cell with no mask


def read(path: Path) -> Lineage:
    listing, files = _contents(path)
    lines = np.array(read_text(listing).split(), int).reshape(-1, 4)
    found = []
    for t, file in files.items():
        image = open_images(file)
        labels = image.with_axes("ZYX"[-len(image.axes) :]).frame(0)[0]
        calibration = Calibration.of(image)
        found.append(sighting_of(labels, None, t, calibration.aspect))
    cells, outlines = gathered([one.cells for one in found], [one.outlines for one in found])
    mothers = pd.Series(lines[:, 3], lines[:, 0]).reindex(cells["label"], fill_value=0).to_numpy()
    tracks = pd.DataFrame({"track_id": cells["label"], "parent_track_id": mothers})
    notes = link_tracks(cells, tracks)
    cells["only_daughter"] = False  # here a single child is the same cell after a gap
    return imported(cells, calibration, notes, labels.shape).copy(outlines=outlines)


def open_masks(path: Path) -> Stack | None:
    """The folder's label images as a movie, if they run unbroken from frame 0."""
    files = _contents(path)[1]
    if list(files) != list(range(len(files))) or len(files) < 2:
        return None
    return open_images(files[0].with_name(re.sub(r"\d+", "*[0-9]", files[0].name)))


def _contents(path: Path) -> tuple[Path, dict[int, Path]]:
    """The list of tracks, and each frame's file in order."""
    folder = path if path.is_dir() else path.parent
    listing = next(folder.glob("*_track.txt"), None)
    named = (
        re.fullmatch(r"(?:mask|man_track)(\d+)\.tiff?", file.name) for file in folder.iterdir()
    )
    files = {int(match[1]): folder / match[0] for match in named if match}
    if listing is None or not files:
        raise InputError(
            "A Cell Tracking Challenge folder has res_track.txt or man_track.txt, "
            "and a TIFF for each frame."
        )
    return listing, dict(sorted(files.items()))


def write(lineage: Lineage, folder: Path, masks: Stack | None = None) -> None:
    label, lines = _unbroken_tracks(lineage)
    if label.max() > MOST_LABELS or np.prod(lineage.extent, dtype=float) > MAX_FRAME_PIXELS:
        raise InputError(
            f"This format holds at most {MOST_LABELS:,} tracks, in images of a usual size. "
            "Use GEFF."
        )
    folder.mkdir()
    np.savetxt(folder / "res_track.txt", lines, "%d")

    scale = lineage.calibration
    metadata = {"unit": scale.unit.replace("µ", "u"), "spacing": scale.spacing[0]}
    metadata["axes"] = "ZYX"[-lineage.ndim :]
    if scale.time_unit != "frame":
        metadata |= {"finterval": scale.interval, "tunit": scale.time_unit}
    outlines = tracked_masks(lineage, masks) if has_masks(lineage, masks) else None
    rows = np.flatnonzero(lineage.present)
    in_frame = pd.Series(rows).groupby(lineage.cells["t"][rows]).indices
    digits = max(3, len(str(lineage.frames[1])))
    for t in range(lineage.frames[1] + 1):
        here = rows[in_frame.get(t, [])]
        image = np.zeros(lineage.extent, np.uint16)
        if outlines is not None:
            tracks = outlines.frame(t)[0]
            label_of = pd.Series(label[here], lineage.cells["track_id"][here])
            image[tracks > 0] = label_of[tracks[tracks > 0]]
        bare = here[~np.isin(label[here], image[image > 0])]
        if len(bare):
            _paint_markers(image, lineage, bare, label[bare])
        tifffile.imwrite(
            folder / f"mask{t:0{digits}d}.tif",
            image[0] if lineage.ndim == 2 else image,
            imagej=True,
            compression="zlib",
            resolution=(1 / scale.spacing[2], 1 / scale.spacing[1]),
            metadata=metadata,
        )


def _unbroken_tracks(lineage: Lineage) -> tuple[np.ndarray, np.ndarray]:
    """Each row's label, and the lines of the list. A track gets a new label after each gap."""
    t, track, parent = (lineage.cells[name] for name in ("t", "track_id", "parent"))
    rows = np.flatnonzero(lineage.present)
    same_track = (parent >= 0) & (track == track[parent])
    head = follow(np.where(same_track & (t - t[parent] == 1), parent, -1))
    starts = rows[head[rows] == rows]
    after_gap = same_track[starts]
    fresh = track[rows].max(initial=0) + np.cumsum(after_gap)
    label = np.zeros(len(t) + 1, int)  # the last is for the parent -1
    label[starts] = np.where(after_gap, fresh, track[starts])
    if label.max() > MOST_LABELS:
        label[starts] = np.arange(1, len(starts) + 1)
    label[rows] = label[head[rows]]
    last = pd.Series(t[rows]).groupby(head[rows]).max().to_numpy()
    lines = np.c_[label[starts], t[starts], last, label[parent[starts]]]
    return label, lines[np.argsort(lines[:, 0])]


def _paint_markers(
    image: np.ndarray, lineage: Lineage, rows: np.ndarray, labels: np.ndarray
) -> None:
    """A small ball for each cell. Every cell gets at least one pixel."""
    aspect = lineage.calibration.aspect
    position = lineage.cells["position"][rows]
    radius = MARKER_RADIUS * lineage.diameter
    last_pixel = np.array(image.shape) - 1
    reach = np.minimum(np.ceil(radius / aspect), last_pixel).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    offsets = offsets[np.linalg.norm(offsets * aspect, axis=1) <= max(1, radius)]
    pixels = (np.rint(position).astype(int)[:, None] + offsets).reshape(-1, 3).clip(0, last_pixel)
    pixels = pixels[image[tuple(pixels.T)] == 0]
    image[tuple(pixels.T)] = labels[cKDTree(position * aspect).query(pixels * aspect)[1]]
    for covered in np.flatnonzero(~np.isin(labels, image[image > 0])):  # by another cell
        spare = np.argwhere(np.bincount(image.ravel())[image] > 1)
        nearest = np.linalg.norm((spare - position[covered]) * aspect, axis=1).argmin()
        image[tuple(spare[nearest])] = labels[covered]
