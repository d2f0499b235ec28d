"""Cell Tracking Challenge folders: a label image per frame, and a line `label begin end parent` per unbroken track."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from scipy.spatial import cKDTree

from ontogeny.errors import InputError
from ontogeny.io.formats.graph import imported
from ontogeny.io.images import open_images
from ontogeny.lineage.build import link_tracks
from ontogeny.lineage.cells import CELL, follow
from ontogeny.lineage.model import Calibration, Lineage
from ontogeny.stack import MAX_FRAME_PIXELS, Stack
from ontogeny.tracking.detection.masks import cells_in_mask
from ontogeny.tracking.labels import tracked_masks

MOST_LABELS = 65_535


def read(path: Path) -> Lineage:
    folder = path if path.is_dir() else path.parent
    listing = next(folder.glob("*_track.txt"), None)
    files = {
        int(m[1]): file
        for file in folder.iterdir()
        if (m := re.fullmatch(r"(?:mask|man_track)(\d+)\.tiff?", file.name))
    }
    if listing is None or not files:
        raise InputError(
            "A Cell Tracking Challenge folder has res_track.txt or man_track.txt, and a TIFF for each frame."
        )
    lines = np.array(listing.read_text("utf-8-sig").split(), int).reshape(-1, 4)
    found, calibration = [np.empty(0, CELL)], Calibration()
    for t, file in sorted(files.items()):
        image = open_images(file)
        labels, calibration = image.with_axes("ZYX"[-len(image.axes) :]).frame(0)[0], Calibration.of(image)
        found.append(cells_in_mask(labels, None, t, calibration.aspect))
    cells = np.concatenate(found, dtype=CELL)
    mothers = pd.Series(lines[:, 3], lines[:, 0]).reindex(cells["label"], fill_value=0).to_numpy()
    notes = link_tracks(cells, pd.DataFrame({"track_id": cells["label"], "parent_track_id": mothers}))
    cells["only_daughter"] = False  # here a single child is the same cell after a gap
    return imported(cells, calibration, notes, labels.shape)


def write(lineage: Lineage, folder: Path, masks: Stack | None = None) -> None:
    cells, rows = lineage.cells, np.flatnonzero(lineage.present)
    parent, shape = cells["parent"], lineage.extent
    unbroken = (parent >= 0) & (cells["track_id"] == cells["track_id"][parent]) & (cells["t"] - cells["t"][parent] == 1)
    head = follow(np.where(unbroken, parent, -1))
    starts = rows[head[rows] == rows]
    after_gap = (parent[starts] >= 0) & (cells["track_id"][starts] == cells["track_id"][parent[starts]])
    label = np.zeros(len(cells) + 1, int)
    label[starts] = np.where(
        after_gap, cells["track_id"][rows].max(initial=0) + np.cumsum(after_gap), cells["track_id"][starts]
    )
    if label.max() > MOST_LABELS:
        label[starts] = np.arange(1, len(starts) + 1)
    if label.max() > MOST_LABELS or np.prod(shape, dtype=float) > MAX_FRAME_PIXELS:
        raise InputError(f"This format holds at most {MOST_LABELS:,} tracks, in images of a usual size. Use GEFF.")
    label[rows] = label[head[rows]]
    last = pd.Series(cells["t"][rows]).groupby(head[rows]).max().to_numpy()
    lines = np.c_[label[starts], cells["t"][starts], last, label[parent[starts]]]
    folder.mkdir()
    np.savetxt(folder / "res_track.txt", lines[np.argsort(lines[:, 0])], "%d")
    outlines, scale = None if masks is None else tracked_masks(lineage, masks), lineage.calibration
    in_frame = pd.Series(rows).groupby(cells["t"][rows]).indices
    meta = {"unit": scale.unit.replace("µ", "u"), "spacing": scale.spacing[0], "axes": "ZYX"[-lineage.ndim :]}
    meta |= {} if scale.time_unit == "frame" else {"finterval": scale.interval, "tunit": scale.time_unit}
    for t in range(lineage.frames[1] + 1):
        here = rows[in_frame.get(t, [])]
        image = _paint(lineage, here, label[here], None if outlines is None else outlines.frame(t)[0])
        name = folder / f"mask{t:0{max(3, len(str(lineage.frames[1])))}d}.tif"
        resolution = (1 / scale.spacing[2], 1 / scale.spacing[1])
        tifffile.imwrite(
            name,
            image[0] if lineage.ndim == 2 else image,
            imagej=True,
            compression="zlib",
            resolution=resolution,
            metadata=meta,
        )


def _paint(lineage: Lineage, rows: np.ndarray, labels: np.ndarray, outlines: np.ndarray | None) -> np.ndarray:
    """Each cell's own mask, or else a small ball. Every cell keeps at least one pixel."""
    image, aspect = np.zeros(lineage.extent, np.uint16), lineage.calibration.aspect
    if outlines is not None:
        image[outlines > 0] = pd.Series(labels, lineage.cells["track_id"][rows])[outlines[outlines > 0]]
    bare = ~np.isin(labels, image[image > 0])
    position, labels = lineage.cells["position"][rows[bare]], labels[bare]
    if not len(labels):
        return image
    reach = np.minimum(np.ceil(0.25 * lineage.diameter / aspect), np.array(image.shape) - 1).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    offsets = offsets[np.linalg.norm(offsets * aspect, axis=1) <= max(1, 0.25 * lineage.diameter)]
    pixels = (np.rint(position).astype(int)[:, None] + offsets).reshape(-1, 3).clip(0, np.array(image.shape) - 1)
    pixels = pixels[image[tuple(pixels.T)] == 0]
    image[tuple(pixels.T)] = labels[cKDTree(position * aspect).query(pixels * aspect)[1]]
    for lost in np.flatnonzero(~np.isin(labels, image[image > 0])):  # it lies on another cell
        free = np.argwhere(np.bincount(image.ravel())[image] > 1)
        image[tuple(free[np.linalg.norm((free - position[lost]) * aspect, axis=1).argmin()])] = labels[lost]
    return image
