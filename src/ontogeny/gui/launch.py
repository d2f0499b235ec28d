"""Open napari with the docks, and find or open a dock by name."""

import gc
from importlib import import_module
from typing import Any

import napari
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QApplication, QDockWidget

from ontogeny.gui.layers import show_images
from ontogeny.gui.runner import at_once, breathe, in_background
from ontogeny.gui.source import sample_source

PLUGIN = "napari-ontogeny"
ORDER, TRACK, TREE, INSPECT = "Order snapshots", "Track cells", "Lineage tree", "Inspect the order"
STRIP_HEIGHT = 215


def open_dock(viewer: Any, name: str) -> Any:
    """The widget of one of our docks, brought to the front. Docks on one side share it, as tabs."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    window, side = dock.parentWidget(), Qt.DockWidgetArea.BottomDockWidgetArea
    if name in (TREE, INSPECT) and not dock.property("placed"):
        window.addDockWidget(side, dock)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.resizeDocks([dock], [STRIP_HEIGHT], Qt.Orientation.Vertical)
    if not dock.property("placed"):
        for other in window.findChildren(QDockWidget):
            if other.property("placed") and window.dockWidgetArea(other) == window.dockWidgetArea(dock):
                window.tabifyDockWidget(other, dock)
        dock.setProperty("placed", True)
    dock.show()
    dock.raise_()
    return widget


async def open_companion(viewer: Any, name: str, refit: bool = True) -> None:
    """Open the tree or the inspector, where there is a window to put it in. It takes room from the canvas."""
    if isinstance(viewer, napari.Viewer):
        await in_background(lambda _: import_module("ontogeny.gui.plots"))  # pyqtgraph is slow to import
        open_dock(viewer, name)
        if refit:
            await breathe()
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            viewer.reset_view()


def start_demo(viewer: Any) -> None:
    """Run both jobs on the samples: the embryos above, the microwell below."""
    order, track = open_dock(viewer, ORDER), open_dock(viewer, TRACK)
    embryos, well = sample_source("embryo_sections"), sample_source("microwell")
    below = well._replace(translate=(0.0, 1.05 * embryos.stack.size("Y") * embryos.scale[1], 0.0))
    for dock, source in ((track, below), (order, embryos)):
        at_once(show_images(viewer, source, ""))
        dock.run_button.click()
    track.picker.layer.setCurrentText(well.name)
    open_dock(viewer, ORDER)


def open_viewer() -> Any:
    viewer = napari.Viewer(title="Ontogeny")
    open_dock(viewer, TRACK)
    open_dock(viewer, ORDER)
    # Each full collection, as napari asks for whenever a layer is removed, would walk all of napari again.
    gc.freeze()
    return viewer


def launch(with_demo: bool) -> None:
    viewer = open_viewer()
    if with_demo:
        start_demo(viewer)
    napari.run()
