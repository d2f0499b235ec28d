"""A user's hands: real mouse and key events in a real window."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QApplication

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def wait_for(condition, seconds=60):
    for _ in range(int(seconds * 50)):
        QTest.qWait(20)
        if condition():
            return
    raise TimeoutError


def finish(dock):
    """Wait until the dock has been idle for a moment: one job may start another."""
    runners = dock.session.runner, dock.session.saver
    wait_for(
        lambda: (
            not any(r.busy for r in runners)
            and (QTest.qWait(60) or not any(r.busy for r in runners))
        )
    )


def press(parent, text):
    """Click the button with this text, turning to its tab first."""
    target = next(
        b for b in parent.findChildren(QAbstractButton) if b.text().split(" (")[0] == text
    )
    tabs = getattr(parent, "tabs", None)
    for index in range(tabs.count() if tabs else 0):
        if tabs.widget(index).isAncestorOf(target):
            tabs.setCurrentIndex(index)
    QTest.mouseClick(target, LEFT, pos=QPoint(8, target.height() // 2))
    if hasattr(parent, "session"):
        finish(parent)


def choose(button, text):
    """Pick an entry of a button's menu."""
    next(action for action in button.menu().actions() if action.text().startswith(text)).trigger()


def canvas_of(viewer):
    return viewer.window._qt_viewer.canvas


def on_screen(viewer, world):
    canvas = canvas_of(viewer)
    x, y = canvas.view.scene.node_transform(canvas.view.canvas.scene).map(
        np.array(world[::-1][:2])
    )[:2]
    return QPoint(round(x), round(y))


def click(viewer, world):
    QTest.mouseClick(canvas_of(viewer).native, LEFT, NONE, on_screen(viewer, world))
    QTest.qWait(30)


def hover(viewer, world):
    widget, at = canvas_of(viewer).native, QPointF(on_screen(viewer, world))
    nothing = Qt.MouseButton.NoButton
    QTest.qWait(30)
    QApplication.sendEvent(
        widget,
        QMouseEvent(QEvent.Type.MouseMove, at, widget.mapToGlobal(at), nothing, nothing, NONE),
    )
    QTest.qWait(30)


def drag_in(widget, start, end):
    QTest.mousePress(widget, LEFT, NONE, start)
    for share in (0.3, 0.6, 1, 1):
        at = QPointF(start) + QPointF(end - start) * share
        move = QMouseEvent(
            QEvent.Type.MouseMove, at, widget.mapToGlobal(at), Qt.MouseButton.NoButton, LEFT, NONE
        )
        QApplication.sendEvent(widget, move)
        QTest.qWait(30)
    QTest.mouseRelease(widget, LEFT, NONE, end)
    QTest.qWait(30)


def drag(viewer, start, end):
    drag_in(canvas_of(viewer).native, on_screen(viewer, start), on_screen(viewer, end))


def key(viewer, name, modifier=NONE):
    QTest.keyClick(canvas_of(viewer).native, getattr(Qt.Key, f"Key_{name}"), modifier)
    QTest.qWait(30)
