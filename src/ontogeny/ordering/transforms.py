"""Apply an ordering's transforms to images, labels and points."""

from typing import Any

import cv2
import numpy as np
import scipy

from ontogeny.errors import InputError
from ontogeny.ordering.register.poses import pose_matrix
from ontogeny.ordering.result import Ordering


def registration_matrix(row: Any, shape: tuple[int, ...]) -> np.ndarray:
    """(2, 3), from raw (y, x) to registered: shift, scale about the centre, mirror, turn."""
    centre = (np.array(shape[-2:]) - 1) / 2
    linear = row["scale"] * pose_matrix(np.radians(row["angle_deg"]), row["mirrored"])
    return np.c_[linear, centre + linear @ (np.array([row["shift_y"], row["shift_x"]]) - centre)]


def register_frame(frame: np.ndarray, row: Any, *, labels: bool = False) -> np.ndarray:
    """Resample a (C, Z, Y, X) frame once, by a row of `Ordering.table`.

    Labels take their nearest neighbour.
    """
    if frame.shape[2] == 1:
        return restore_type(_turn_ring(frame, row), frame.dtype)
    matrix = registration_matrix(row, frame.shape)
    registered = np.empty_like(frame, order="C")
    for plane in np.ndindex(frame.shape[:2]):
        registered[plane] = (
            _warp_labels(frame[plane], matrix) if labels else _warp(frame[plane], matrix)
        )
    return registered


def register_picture(rgb: np.ndarray, row: Any, frame_shape: tuple[int, ...]) -> np.ndarray:
    """The same for a shrunken colour picture (Y, X, 3) of a frame, which is far quicker."""
    if frame_shape[2] == 1:  # a ring profile is shown as a band
        ring = _turn_ring(np.moveaxis(rgb[0], -1, 0), row)
        return np.broadcast_to(restore_type(ring.T, rgb.dtype), rgb.shape)
    zoom = rgb.shape[1] / frame_shape[3]
    shifts = {name: row[name] * zoom for name in ("shift_y", "shift_x")}
    matrix = registration_matrix({**row, **shifts}, rgb.shape[:2])
    return np.dstack([_warp(plane, matrix) for plane in np.moveaxis(rgb, -1, 0)])


def _warp(plane: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    background = float(
        np.median(np.nan_to_num(np.r_[plane[0], plane[-1], plane[:, 0], plane[:, -1]]))
    )
    pixels = plane.astype(np.result_type(plane.dtype, np.float32), order="C")
    warped = cv2.warpAffine(
        pixels, matrix[::-1][:, [1, 0, 2]], plane.shape[::-1], borderValue=background
    )
    return restore_type(warped, plane.dtype)


def _warp_labels(plane: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return scipy.ndimage.affine_transform(
        plane, np.linalg.inv(np.r_[matrix, [[0, 0, 1]]]), order=0, mode="grid-constant"
    )


def _turn_ring(frame: np.ndarray, row: Any) -> np.ndarray:
    length = frame.shape[-1]
    source = np.arange(length) - row["angle_deg"] / 360 * length
    source = length / 2 - source if row["mirrored"] else source
    return np.apply_along_axis(
        lambda ring: np.interp(source, np.arange(length), ring, period=length), -1, frame
    )


def restore_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype, copy=False)


def register_points(points: np.ndarray, ordering: Ordering, shape: tuple[int, ...]) -> np.ndarray:
    """Register and order points, as their images were.

    Parameters
    ----------
    points : ndarray, shape (P, 3) or (P, 4)
        Rows of (snapshot, [z,] y, x), in raw pixels.
    ordering : Ordering
    shape : tuple of int
        Ends with the images' height and width.

    Returns
    -------
    ndarray
        Rows of (place in the ordered stack, [z,] y, x). The place is -1 on an excluded image.
    """
    moved = np.array(points, float)
    images = np.rint(moved[:, 0]).astype(int)
    if len(images) and not 0 <= images.min() <= images.max() < len(ordering):
        raise InputError(
            f"Some points lie outside the {len(ordering)} snapshots that were ordered."
        )
    place = np.full(len(ordering), -1)
    place[ordering.order] = np.arange(len(ordering.order))
    for image in np.unique(images):
        matrix = registration_matrix(ordering.table.iloc[image], shape)
        moved[images == image, -2:] = moved[images == image, -2:] @ matrix[:, :2].T + matrix[:, 2]
    moved[:, 0] = place[images]
    return moved
