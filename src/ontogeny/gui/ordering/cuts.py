"""The cuts of a set of slides as a Points layer, which the user can add to, move and delete."""

import numpy as np

from ontogeny.errors import InputError
from ontogeny.gui.layers import ROLE, layers_with
from ontogeny.gui.ordering.session import OrderSession
from ontogeny.gui.source import Source
from ontogeny.ordering.prepare.slides import cut_again
from ontogeny.stack import Stack

CUTS = "cuts"  # the layer's name and role


async def show_cuts(session: OrderSession) -> None:
    specimens = session.images()
    stack = specimens.stack
    if stack.uncut is None:
        raise InputError("These images were not cut. To cut them, see More settings.")
    slides = Source.of(specimens.name.removesuffix(" specimens"), stack.uncut)
    await session.show_input(slides)
    depth = [(stack.size("Z") - 1) // 2] * (stack.size("Z") > 1)
    layer = session.viewer.add_points(
        [(cut.image, *depth, cut.y, cut.x) for cut in stack.cuts],
        name=CUTS,
        metadata={ROLE: CUTS, CUTS: stack},
        symbol="square",
        size=stack.cuts[0].side,
        face_color="transparent",
        border_color=["red" if cut.at_edge else "orange" for cut in stack.cuts],
        border_width=0.02,
        **slides.options,
    )
    layer.mode = "select"
    session.say("Move, delete or add cuts with the tools of the layer 'cuts'. Then press Run.")


def edited_cuts(session: OrderSession, slides: Stack) -> Stack | None:
    """The snapshots that the layer of cuts now marks, if it is of these slides."""
    for layer in layers_with(session.viewer, CUTS):
        before = layer.metadata[CUTS]
        if before.uncut.data is slides.data:
            return cut_again(before, np.asarray(layer.data)[:, [0, -2, -1]], slides)
    return None
