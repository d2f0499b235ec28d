"""The gallery, the review, the clones, the contact sheet, and the first minute."""

import numpy as np
import pandas as pd
import pytest
from hands import LEFT, NONE, canvas_of, click, drag_in, finish, key, press, wait_for
from named import nuclei, walkers
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent, QEnterEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import ontogeny
from ontogeny.gui.demo import STORY, start_demo
from ontogeny.gui.drops import accept_drops
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.launch import INSPECT, ORDER, START, TRACK, TREE, open_dock
from ontogeny.gui.runner import at_once
from ontogeny.gui.source import Source
from ontogeny.gui.tracking.gallery import buttons_in
from ontogeny.io.samples import sample_path
from ontogeny.simulate import colony


def run_on(viewer, job, stack):
    dock = open_dock(viewer, job)
    at_once(dock.session.show_input(Source.of("input", stack)))
    press(dock, "Run")
    return dock


def test_the_gallery_and_the_table_of_clones(viewer):
    dock = run_on(viewer, TRACK, colony.nuclei(16, founders=5, cycle=14).images)
    lineage = dock.session.lineage
    tree = open_dock(viewer, TREE)
    tree.tabs.setCurrentIndex(1)
    gallery = tree.gallery
    first, second, *_ = (event["cell_id"] for event in gallery.listed.events)
    wait_for(lambda: gallery.strip_of(gallery.listed.events[0]) is not None)
    QTest.keyClick(gallery, Qt.Key.Key_Q)
    assert lineage.cells["closed"][first] and len(lineage.children(first)) == 2
    wrong = buttons_in(gallery.visualRect(gallery.listed.index(0)))[0].center()
    QTest.mouseClick(gallery.viewport(), LEFT, NONE, wrong)
    assert len(lineage.children(second)) == 1
    press(dock, "Undo")
    assert (len(lineage.children(second)), dock.message.text()) == (2, "Reject a division: undone.")

    tree.tabs.setCurrentIndex(0)
    dock.session.selection = []
    tree.redraw()
    table = tree.clones
    track = int(lineage.cells["track_id"].max())
    clone = lineage.cells["lineage_id"][lineage.cells["track_id"] == track][0]
    QTest.keyClicks(table.search, str(track))
    assert table.listed.rows["clone"].tolist() == [clone]
    tick = table.view.visualRect(table.listed.index(0, 0)).topLeft() + QPoint(10, 9)
    QTest.mouseClick(table.view.viewport(), LEFT, NONE, tick)
    assert set(tree.layout_table["lineage_id"]) == {clone}
    QTest.keyClick(table.search, Qt.Key.Key_Return)
    assert lineage.cells["track_id"][dock.session.selection[-1]] == track


def test_review_previews_and_goes_back_and_only_fitting_edits_are_offered(viewer):
    dock = run_on(viewer, TRACK, ontogeny.Stack(nuclei(walkers()), "TYX"))
    lineage = dock.session.lineage
    review = dock.review
    for place in ((22, 24), (52, 39)):
        dock.session.edit(lambda edits, place=place: edits.unlink(lineage.cell_at(4, place)))
    key(viewer, "N")
    question = review.reason.text()
    assert review.answers[9].text() == "9  This track is not a cell"
    wait_for(lambda: not review.strip.pixmap().isNull())
    plain = review.strip.pixmap().toImage()
    QApplication.sendEvent(review.answers[1], QEnterEvent(*[QPointF()] * 3))
    wait_for(lambda: review.strip.pixmap().toImage() != plain, 5)
    QApplication.sendEvent(review.answers[1], QEvent(QEvent.Type.Leave))
    key(viewer, "N")
    assert review.reason.text() != question
    key(viewer, "B")
    assert (review.reason.text(), len(lineage.history.done)) == (question, 2)
    review.kind.setCurrentText("divisions")
    press(dock, "Next")
    assert "Nothing is left" in dock.message.text()

    def offered():
        return {one.text for one, button in dock.correct.buttons.items() if button.isVisible()}

    dock.tabs.setCurrentIndex(1)
    dock.session.selection = []
    viewer.reset_view()
    viewer.dims.set_current_step(0, 0)
    click(viewer, (20, 20))
    assert "Split" in offered() and not offered() & {"Link", "Swap", "Unlink", "Divides later"}
    click(viewer, (20, 50))
    assert {"Swap", "Merge tracks"} <= offered() and "Link" not in offered()
    dock.correct.tag.setText("neuron")
    press(dock, "Tag clone")
    assert ontogeny.cells_table(lineage)["tags"].tolist().count("neuron") == 1
    cells = viewer.layers["cells"]
    assert cells.text.values.tolist() == cells.features["track_id"].astype(str).tolist()


def test_several_images_are_fixed_at_once_and_one_is_turned_by_dragging(viewer, embryos):
    dock = run_on(viewer, ORDER, embryos.images)
    session = dock.session
    inspector = open_dock(viewer, INSPECT)
    sheet = inspector.sheet
    order = session.ordering.order
    for rank, modifier in ((1, NONE), (3, Qt.KeyboardModifier.ShiftModifier)):
        spot = sheet.visualRect(sheet.model().index(rank)).center()
        QTest.mouseClick(sheet.viewport(), LEFT, modifier, spot)
    press(dock, "Exclude / include")
    assert set(session.ordering.order) == set(order) - set(order[1:4])
    press(dock, "Undo")
    assert (len(session.ordering.order), dock.message.text()) == (30, "Exclude: undone.")

    session.select(int(order[9]))
    before = session.ordering.angle_deg[order[9]]
    inspector.tabs.setCurrentIndex(2)
    wait_for(lambda: not inspector.turner.pixmap().isNull())
    middle = inspector.turner.rect().center()
    drag_in(inspector.turner, middle + QPoint(40, 0), middle + QPoint(0, -40))
    assert (session.ordering.angle_deg[order[9]] - before) % 360 == pytest.approx(90)

    press(dock, "Heat map")
    window = dock.findChild(FigureWindow)
    window.parts["Twist"].setChecked(False)
    window.numbers["width_mm"].setValue(127)
    figure = window.figure_maker()()
    assert [axes.get_title() for axes in figure.axes[:2]] == ["nuclei (n = 30)", "dpERK (n = 30)"]
    assert (figure.get_size_inches()[0], figure.get_suptitle()) == (pytest.approx(5), "input")


def test_a_renamed_and_recoloured_layer_is_saved_as_its_channel(viewer, embryos, tmp_path, answer):
    ontogeny.write_stack(embryos.images, tmp_path / "a.tif")
    dock = run_on(viewer, ORDER, ontogeny.open_images(tmp_path / "a.tif"))
    viewer.layers["ordered Twist"].name = "Snail"
    viewer.layers["input dpERK"].colormap = "yellow"
    assert "average Snail" in viewer.layers
    assert viewer.layers["ordered dpERK"].colormap.name == "yellow"
    answer(save_file=tmp_path / "a.ontogeny")
    press(dock, "Save")
    saved = ontogeny.open_project(tmp_path / "a.ontogeny").images.open()
    assert (saved.channels, saved.colors[1]) == (("nuclei", "dpERK", "Snail"), "#ffff00")
    start = open_dock(viewer, START)
    QTest.qWait(50)
    assert start.recent.item(0).text().startswith("a  (")


def test_cuts_are_edited_and_corrections_stay(viewer, embryos):
    images = np.asarray(embryos.images.data)[:24, 0]
    slides = images.reshape(6, 2, 2, 96, 96).swapaxes(2, 3).reshape(6, 192, 192)
    dock = run_on(viewer, ORDER, ontogeny.Stack(slides, "NYX"))
    dock.session.fix(lambda ordering: ordering.exclude("0 #3"))
    press(dock, "Edit cuts…")
    cuts = viewer.layers["cuts"]
    cuts.data = cuts.data[1:] + np.array([0, 2, 0])
    press(dock, "Run")
    table = dock.session.ordering.table
    assert table["name"][:3].tolist() == ["0 #2", "0 #3", "0 #4"]
    assert (len(table), table["name"][table["excluded"]].tolist()) == (23, ["0 #3"])


def test_a_dropped_file_opens_in_the_job_in_view_and_replaces_the_last(viewer, embryos, tmp_path):
    ontogeny.write_stack(embryos.images, tmp_path / "dropped.tif")
    start = open_dock(viewer, START)
    accept_drops(start.window(), start.session)
    press(start, ORDER)
    dock = run_on(viewer, ORDER, embryos.images.take(range(12)))
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(str(tmp_path / "dropped.tif"))])
    for kind, spot in ((QDragEnterEvent, QPoint(9, 9)), (QDropEvent, QPointF(9, 9))):
        event = kind(spot, Qt.DropAction.CopyAction, files, LEFT, NONE)
        QApplication.sendEvent(canvas_of(viewer).native, event)
    finish(dock)
    assert [layer.name for layer in viewer.layers] == [
        f"dropped {one}" for one in embryos.images.channels
    ]


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_the_demo_tells_its_story_on_a_small_screen(viewer, theme):
    viewer.theme = theme
    guide = start_demo(viewer)
    for number, step in enumerate(STORY):
        dock = open_dock(viewer, step.job)
        finish(dock)
        dock.form.more.expand()
        QTest.qWait(50)
        assert guide.place == number
        assert dock.tabs.currentWidget().horizontalScrollBar().maximum() == 0
        assert viewer.window.geometry()[2:] == (1366, 768)
        if number == 2:
            truth = pd.read_csv(sample_path("embryo_sections_truth").with_suffix(".csv"))
            assert truth["time"].corr(dock.session.ordering.table["time"]) > 0.98
        question = number == len(STORY) - 1 and dock.review.reason.text()
        QTest.mouseClick(guide.next, LEFT)
    assert question and not guide.isVisible()
    assert not any("embryo" in layer.name for layer in viewer.layers)
