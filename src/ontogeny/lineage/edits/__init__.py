"""What a user can do to a lineage. Each method is one undo step, applied or refused whole."""

from ontogeny.lineage.edits.links import LinkEdits
from ontogeny.lineage.edits.marks import MarkEdits


class Edits(LinkEdits, MarkEdits):
    """The edits themselves. `Editor` adds the solve that follows each."""
