"""The stages of each method. This is the one place that reads the setting `method`."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ontogeny.progress import Progress
from ontogeny.tracking.detection.protocol import Detector, Task
from ontogeny.tracking.linking.events import Constraints
from ontogeny.tracking.linking.optimise import Solution, link_scene
from ontogeny.tracking.linking.scene import Scene
from ontogeny.tracking.paper.counting import paper_detector
from ontogeny.tracking.paper.kalman import link_by_kalman
from ontogeny.tracking.settings import DETECTORS, TrackSettings

PAPER_WINDOW = 5  # frames on either side, over which a preview decodes the paper's count


class Stages(NamedTuple):
    make_detector: Callable[[Task], Detector]
    link: Callable[[Scene, Constraints, float, Progress], Solution]  # given a limit in seconds
    allows_for_drift: bool
    doubts_detections: bool
    preview_reach: int  # frames on either side that a detector needs to settle on one


def stages_for(request: TrackSettings) -> Stages:
    if request.method == "paper":
        return Stages(paper_detector, link_by_kalman, False, False, PAPER_WINDOW)
    module = import_module(f"ontogeny.tracking.detection.{DETECTORS[request.detector]}")
    return Stages(module.make_detector, link_scene, request.drift, True, 0)
