"""A taught model as a file: NumPy's .npz, which holds numbers and no code."""

import numpy as np

from ontogeny.errors import InputError
from ontogeny.io.files import PathLike, reading, writing
from ontogeny.tracking.network.shipped import VIEWING, Model, model_shapes

LARGEST = 3_000_000  # bytes


def save_model(model: Model, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a taught model, atomically.

    Parameters
    ----------
    model : dict
        From `learn`, or a lineage's `model`.
    path : path
        Usually ending in .npz.
    overwrite : bool
        Allow a file that exists.
    """
    with writing(path, overwrite) as draft, draft.open("wb") as file:
        np.savez(file, **model)  # type: ignore[arg-type]


def open_model(path: PathLike) -> Model:
    """Read a model that `save_model` or `ontogeny learn` wrote.

    Parameters
    ----------
    path : path

    Returns
    -------
    dict
        For `track_cells`.
    """
    not_one = InputError("It is not a model that was taught with napari-ontogeny.")
    wanted = model_shapes() | dict.fromkeys(VIEWING, ())
    with reading(path) as file:
        with file.open("rb") as opened:
            if opened.read(2) != b"PK":
                raise not_one
        with np.load(file, allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > LARGEST:
                raise not_one
            model = dict(arrays)
        if {name: values.shape for name, values in model.items()} != wanted:
            raise not_one
        if not all(np.isfinite(values).all() for values in model.values()):
            raise not_one
    return model
