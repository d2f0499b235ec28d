"""Find or open a dock by name, and give it its place in the window."""

from importlib import import_module
from typing import Any

import napari
from qtpy.QtCore import QEvent, Qt
from qtpy.QtWidgets import QApplication, QCheckBox, QDockWidget, QMainWindow, QWidget

from ontogeny.gui.runner import breathe, in_background

PLUGIN = "napari-ontogeny"
START = "Start"
ORDER = "Order snapshots"
TRACK = "Track cells"
COMPARE = "Compare"
TREE = "Lineage tree"
INSPECT = "Inspect the order"
STRIP_HEIGHT = 240
COMPANIONS = {ORDER: INSPECT, TRACK: TREE}


def open_dock(viewer: Any, name: str) -> Any:
    """The widget of one of our docks, brought to the front. Docks on one side share it, as tabs."""
    dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, name)
    window = dock.parentWidget()
    side = Qt.DockWidgetArea.BottomDockWidgetArea
    if name in (TREE, INSPECT) and not dock.property("placed"):
        window.addDockWidget(side, dock)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.resizeDocks([dock], [STRIP_HEIGHT], Qt.Orientation.Vertical)
    if not dock.property("placed"):
        for other in window.findChildren(QDockWidget):
            if other.property("placed") and window.dockWidgetArea(other) == window.dockWidgetArea(
                dock
            ):
                window.tabifyDockWidget(other, dock)
        window.destroyed.connect(widget.session.close)
        dock.setProperty("placed", True)
    dock.show()
    dock.raise_()
    companion = viewer.window.dock_widgets.get(f"{COMPANIONS.get(name)} ({PLUGIN})")
    if companion is not None:
        companion.parentWidget().raise_()
    return widget


async def open_companion(viewer: Any, name: str, refit: bool = True) -> None:
    """Open the tree or the inspector, where there is a window to put it in.

    It takes room from the canvas.
    """
    if isinstance(viewer, napari.Viewer):
        await in_background(
            lambda _: import_module("ontogeny.gui.plots")
        )  # pyqtgraph is slow to import
        open_dock(viewer, name)
        if refit:
            await breathe()
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
            viewer.reset_view()


def enlarger(widget: QWidget) -> QCheckBox:
    """A switch that lets the dock under the canvas take most of the window."""

    def resize(is_large: bool) -> None:
        dock = widget.parentWidget()
        if isinstance(window := widget.window(), QMainWindow):
            height = window.height() if is_large else STRIP_HEIGHT
            window.resizeDocks([dock], [height], Qt.Orientation.Vertical)

    return QCheckBox("Fill the window", toggled=resize)
