"""The stages of each method. This is the one place that reads the setting `method`."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ontogeny.errors import InputError
from ontogeny.ordering.embedding import diffusion_map, local_kernel
from ontogeny.ordering.paper import embedding as paper_embedding
from ontogeny.ordering.paper import prepare as paper_prepare
from ontogeny.ordering.plan import Plan, Stages
from ontogeny.ordering.prepare import automatic
from ontogeny.ordering.prepare.thumbnails import Polygon, Thumbnail, centred_slab, make_thumbnail
from ontogeny.ordering.settings import OrderSettings
from ontogeny.progress import silent

SAMPLE = 24  # images that the automatic choices are read from
ANGLE_REACH = 1.9  # angles gain more than the order does from the votes of further images


def stages_for(request: OrderSettings, *, with_texture: bool = True) -> Stages:
    is_paper = request.method == "paper"
    slab = partial(paper_prepare.brightest_slab if is_paper else centred_slab, slices=request.slab)
    thumbnail = partial(
        make_thumbnail,
        width=request.resolution,
        slab=slab,
        with_texture=with_texture and not is_paper,
    )
    if is_paper:
        return Stages(
            thumbnail=thumbnail,
            choose=paper_prepare.choose,
            prepare=paper_prepare.prepare,
            kernel=paper_embedding.median_kernel,
            embed=paper_embedding.embed,
            angle_reach=1.0,
            normalises=False,
            is_robust=False,
        )
    return Stages(
        thumbnail=thumbnail,
        choose=automatic.choose,
        prepare=automatic.prepare,
        kernel=local_kernel,
        embed=lambda weights, _: diffusion_map(weights),
        angle_reach=ANGLE_REACH,
        normalises=True,
        is_robust=True,
    )


def plan_for(thumbnails: Sequence[Thumbnail], request: OrderSettings) -> Plan:
    """Make every choice that can be read from single images."""
    check_channels(request, len(thumbnails[0].levels))
    stages = stages_for(request)
    return Plan(request, stages, stages.choose(thumbnails[:SAMPLE], request))


def check_channels(request: OrderSettings, count: int) -> None:
    for name, value in request.as_mapping().items():
        if name.endswith("_channels") and max(value, default=0) >= count:
            raise InputError(
                f"'{name}' names channel {max(value)}, but the channels are 0 to {count - 1}."
            )
        if name in ("align_channels", "order_channels", "outline_channels") and not value:
            raise InputError(f"'{name}' needs at least one channel.")
        one_for_all = name == "blur" and len(value) == 1
        if name in ("blur", "weights") and len(value) != count and not one_for_all:
            raise InputError(f"'{name}' needs one value for each of the {count} channels.")


def preview(
    frame: np.ndarray, settings: OrderSettings, outline: Polygon | None = None
) -> np.ndarray:
    """What the algorithm sees of one (C, Z, Y, X) frame."""
    thumbnails = [stages_for(settings).thumbnail(frame, outline)]
    if thumbnails[0].is_blank:
        return np.zeros_like(frame)
    planes = plan_for(thumbnails, settings).prepare(thumbnails, silent).planes
    return planes[0, : len(frame)].astype(np.float32)
