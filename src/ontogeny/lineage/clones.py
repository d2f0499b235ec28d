"""One row for each clone, to choose among them."""

import numpy as np
import pandas as pd

from ontogeny.lineage.model import Lineage
from ontogeny.lineage.tags import BETWEEN, tags_of_tracks


def clones_table(lineage: Lineage, spans: pd.DataFrame) -> pd.DataFrame:
    """`doubt` is the number of links that are expected to be wrong. `spans` is `track_spans`."""
    by_clone = spans.sort_values("generation", kind="stable").groupby("lineage_id")
    cells = lineage.cells
    is_open = lineage.present & ~cells["checked"] & ~cells["reviewed"]
    doubt = pd.Series(1 - cells["confidence"][is_open]).groupby(cells["lineage_id"][is_open]).sum()
    clones = pd.DataFrame({"cells": by_clone.size(), "first_row": by_clone["first_row"].first()})
    clones["frames"] = by_clone["end_t"].max() - by_clone["birth_t"].min() + 1
    clones["doubt"] = doubt.reindex(clones.index, fill_value=0).astype(float).round(1)
    clones["checked"] = cells["checked"][clones["first_row"]]
    clones["tags"] = ""
    if lineage.tags:
        tags = tags_of_tracks(lineage, spans)
        words = tags[tags != ""].str.split(BETWEEN).explode()
        of_clone = words.groupby(spans["lineage_id"][words.index].to_numpy()).unique()
        clones["tags"] = of_clone.map(BETWEEN.join).reindex(clones.index, fill_value="")
    return clones.rename_axis("clone").reset_index()


def legible_clones(clones: pd.DataFrame, most_leaves: int) -> list[int]:
    """The largest clones, as many as have that many leaves together; at least one."""
    largest = clones.sort_values("cells", ascending=False, kind="stable")
    leaves = np.cumsum((largest["cells"].to_numpy() + 1) // 2)
    return list(largest["clone"][: max(1, int((leaves <= most_leaves).sum()))])
