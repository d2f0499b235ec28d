"""The settings of the ordering job."""

from dataclasses import dataclass

from ontogeny.settings import Settings, setting

Channels = tuple[int, ...] | None
ROLE = ("auto", "signal", "nuisance")


@dataclass(frozen=True)
class OrderSettings(Settings):
    """What an ordering run is asked for. None, or "auto", leaves the choice to the run.

    Channels count from 0. The fields are described under Settings, in the manual.
    """

    method: str = setting(
        "auto",
        "auto chooses the preparation from the images; paper follows Dsilva et al.",
        choices=("auto", "paper"),
    )
    mirror: bool = setting(False, "Allow mirror images. This erases left-right asymmetry.", bool)
    cut: bool | None = setting(None, "Cut images that hold several specimens apart.", bool)
    task: str = setting(
        "both", "Register the images, order them, or both.", choices=("both", "register", "order")
    )
    align_channels: Channels = setting(
        None, "Channels that set each image's angle.", int, many=True
    )
    order_channels: Channels = setting(
        None,
        "Channels that set the order. Leave out a channel whose time course you will report.",
        int,
        many=True,
    )
    outline_channels: Channels = setting(
        None, "Channels that show where the specimen is.", int, many=True
    )
    brightfield_channels: Channels = setting(
        None, "Channels in which the specimen is darker than its background.", int, many=True
    )
    equalise_channels: Channels = setting(
        None,
        "Channels whose local brightness means nothing, such as a nuclear stain.",
        int,
        many=True,
    )
    size: str = setting("auto", "Whether the specimen's size tells its age.", choices=ROLE)
    brightness: str = setting(
        "auto", "Whether overall brightness tells age, or differs between slides.", choices=ROLE
    )
    centre: bool | None = setting(None, "Shift each specimen to the middle of its image.", bool)
    blur: tuple[float, ...] | None = setting(
        None,
        "Blur radius as a fraction of the width: one value, or one per channel.",
        float,
        high=0.5,
        many=True,
    )
    weights: tuple[float, ...] | None = setting(None, "Weight of each channel.", float, many=True)
    kernel_scale: float | None = setting(
        None,
        "How far apart two images may be and still count as alike: a fraction of the distance to "
        "the third "
        "neighbour (auto) or of the median distance (paper).",
        float,
        low=0.05,
        high=10,
    )
    shortest_path: bool | None = setting(
        None, "Polish the order as a shortest path. This suits frames of one specimen.", bool
    )
    resolution: int = setting(
        100, "Width in pixels at which images are compared.", int, low=32, high=256
    )
    slab: int = setting(
        21, "Slices kept around the brightest one of a z-stack.", int, low=1, high=201
    )
    smoothing: float = setting(
        2.0, "Width of the average trajectory's Gaussian window, in ranks.", float, low=0.1
    )
