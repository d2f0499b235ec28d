"""The user's words for cells, such as a type or a marker.

A tag is stored on the detection that was clicked. Which tracks have it follows from the links, so
it stays right when those are corrected.
"""

import numpy as np
import pandas as pd

from ontogeny.errors import EditError
from ontogeny.lineage.model import Lineage

MOST_TAGS = 32
BETWEEN = "; "


def bit_of(lineage: Lineage, tag: str) -> np.uint32:
    """A new tag joins the lineage's list. Letter case does not count."""
    tag = tag.strip()
    if not tag or BETWEEN.strip() in tag:
        raise EditError("A tag is a word or a few, with no semicolon.")
    known = [one.casefold() for one in lineage.tags]
    if tag.casefold() in known:
        return np.uint32(1 << known.index(tag.casefold()))
    if len(known) == MOST_TAGS:
        raise EditError(f"A lineage takes up to {MOST_TAGS} different tags.")
    lineage.tags = (*lineage.tags, tag)
    return np.uint32(1 << len(known))


def tags_of_tracks(lineage: Lineage, spans: pd.DataFrame) -> pd.Series:
    """Each track's own and inherited tags, as one text."""
    cells = lineage.cells[lineage.present & (lineage.cells["tags"] > 0)]
    track = spans.index.get_indexer(cells["track_id"])
    own, passed = np.zeros((2, len(spans) + 1), np.uint32)  # the last is for no mother
    np.bitwise_or.at(own, track, cells["tags"])
    np.bitwise_or.at(passed, track, cells["heritable_tags"])
    mother = spans.index.get_indexer(spans["parent_track_id"])
    for _ in range(spans["generation"].to_numpy().max(initial=0)):
        passed[:-1] |= passed[mother]
    bits = pd.Series((own | passed)[:-1], spans.index)
    texts = {
        mask: BETWEEN.join(tag for bit, tag in enumerate(lineage.tags) if mask >> bit & 1)
        for mask in bits.unique().tolist()
    }
    return bits.map(texts).astype(str)


def has_tag(tags: pd.Series, tag: str) -> pd.Series:
    """For the column `tags` of `cells_table`."""
    wanted = tag.strip().casefold()
    return tags.map(lambda text: wanted in text.casefold().split(BETWEEN)).astype(bool)
