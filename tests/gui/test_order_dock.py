import numpy as np
import pandas as pd
import pytest
import tifffile
from hands import (
    LEFT,
    NONE,
    canvas_of,
    choose,
    click,
    drag,
    drag_in,
    finish,
    hover,
    key,
    on_screen,
    press,
    wait_for,
)
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

from ontogeny import write_stack
from ontogeny.gui.figure_window import FigureWindow
from ontogeny.gui.launch import INSPECT, ORDER, open_dock


@pytest.fixture
def dock(viewer, embryos, tmp_path, answer):
    write_stack(embryos.images, tmp_path / "embryos.tif")
    answer(open_file=tmp_path / "embryos.tif")
    dock = open_dock(viewer, ORDER)
    choose(dock.picker.open_button, "File")
    finish(dock)
    press(dock, "Run")
    return dock


def test_a_run_gives_lazy_calibrated_layers_and_a_second_updates_them(viewer, dock):
    layer = viewer.layers["ordered dpERK"]
    assert dock.picker.axes.text() == "NCYX" and "Reliable" in dock.verdict.text()
    assert not isinstance(layer.data, np.ndarray)
    assert (layer.scale[-1], layer.colormap.name) == (
        pytest.approx(220 / 96),
        viewer.layers["embryos dpERK"].colormap.name,
    )
    layers = list(viewer.layers)
    press(dock, "Reverse time")
    press(dock, "Run")
    assert list(viewer.layers) == layers
    assert dock.session.ordering.direction_known


def test_the_sheet_the_slider_and_dragging_are_linked(viewer, dock):
    sheet, order = open_dock(viewer, INSPECT).sheet, dock.session.ordering.order
    first, third = (sheet.visualRect(sheet.model().index(rank)).center() for rank in (0, 2))
    QTest.mouseClick(sheet.viewport(), LEFT, NONE, third)
    assert (dock.session.image, viewer.dims.current_step[0]) == (order[2], 2)
    drag_in(sheet.viewport(), first, third)
    assert dock.session.ordering.rank[order[0]] == 2
    viewer.layers.selection.active = viewer.layers["ordered nuclei"]
    key(viewer, "Z", Qt.KeyboardModifier.ControlModifier)
    assert dock.session.ordering.rank[order[0]] == 0
    viewer.dims.set_current_step(0, 17)
    assert sheet.currentIndex().row() == 17


def test_every_view_of_the_inspector_fills(viewer, dock):
    inspector = open_dock(viewer, INSPECT)
    inspector.tabs.setCurrentIndex(1)
    QTest.qWait(400)
    plot = inspector.diagnostics.embedding
    spot = plot.mapFromScene(
        plot.getViewBox().mapViewToScene(inspector.diagnostics.dots.points()[7].pos())
    )
    QTest.mouseClick(plot.viewport(), LEFT, NONE, spot)
    assert abs(dock.session.ordering.rank[dock.session.image] - dock.session.ordering.rank[7]) <= 1
    inspector.tabs.setCurrentIndex(2)
    wait_for(lambda: not any(panel.pixmap().isNull() for panel in inspector.panels))


def test_by_clicks_from_a_file_to_a_heat_map(viewer, dock, embryos, tmp_path, answer):
    session = dock.session
    session.select(int(embryos.truth["time"].idxmin()))
    press(dock, "Pin as early")
    dorsal = np.radians(session.ordering.angle_deg[0] - embryos.truth["angle_deg"][0])
    press(dock, "Choose the top…")
    click(viewer, 109 - 80 * np.array([np.cos(dorsal), np.sin(dorsal)]))
    press(dock, "Heat map")
    answer(save_file=tmp_path / "rim.csv")
    press(dock.findChild(FigureWindow), "Save table…")
    finish(dock)
    late = pd.read_csv(tmp_path / "rim.csv").query(
        "channel == 'dpERK' and rank > 25 and abs(position) < 120"
    )
    assert abs(late.groupby("position")["intensity"].mean().idxmax()) < 20
    dock.findChild(FigureWindow).close()
    press(dock, "Draw…")
    drag(viewer, (20, 109), (200, 109))
    press(dock, "Heat map")
    wait_for(
        lambda: "band" in viewer.layers and np.ptp(first_edge(viewer.layers["band"])[:, 1]) < 2
    )
    assert dock.findChildren(FigureWindow)[-1].table["position"].max() == pytest.approx(180, abs=3)


def first_edge(band):
    return band.data[: len(band.data) // 2, 0]


def test_outlining_a_specimen(viewer, dock):
    press(dock, "Outline specimen…")
    corners = [(10, 10), (10, 210), (210, 210), (210, 10)]
    for corner in corners:
        hover(viewer, corner)
        click(viewer, corner)
    QTest.mouseDClick(canvas_of(viewer).native, LEFT, NONE, on_screen(viewer, corners[-1]))
    wait_for(lambda: dock.session.ordering.corrections.outlines, 5)
    (drawn,) = dock.session.ordering.corrections.outlines.values()
    assert np.array(drawn[:4]) == pytest.approx(np.array(corners) * 96 / 220, abs=1)


def test_other_layers_follow_the_fixes(viewer, dock, embryos, answer):
    masks = (embryos.images.data[:, 2] > 60) * np.int32(7)
    viewer.add_labels(masks, name="mesoderm", scale=(1, 220 / 96, 220 / 96))
    answer(choose=3)
    press(dock, "Apply to layer…")
    dock.session.select(int(dock.session.ordering.order[0]))
    press(dock, "Exclude / include")
    labels, twist = viewer.layers["ordered mesoderm"].data, viewer.layers["ordered Twist"].data
    assert len(labels) == len(twist) == 29
    assert twist[5][labels[5] == 7].mean() > 60


def test_results_export_and_reopen_by_dropping_the_project(viewer, dock, tmp_path, answer):
    press(dock, "Mirror")
    dock.fix_page.time.setText("2,5")
    press(dock, "Set known time")
    (tmp_path / "out").mkdir()
    answer(open_folder=tmp_path / "out")
    press(dock, "All results…")
    before = dock.session.ordering.corrections
    viewer.layers.clear()
    viewer.open(tmp_path / "out" / "project.ontogeny", plugin="napari-ontogeny")
    assert dock.session.ordering.corrections == before and list(before.known_times.values()) == [
        2.5
    ]
    assert np.array_equal(
        viewer.layers["ordered nuclei"].data[3],
        tifffile.imread(tmp_path / "out" / "ordered.ome.tif")[3, 0],
    )
    press(dock, "Undo")
    assert not dock.session.ordering.corrections.known_times


@pytest.mark.parametrize(
    ("sample", "shape"), [("growing_discs", (24, 10, 56, 56)), ("ring_profiles", (100, 100))]
)
def test_samples(viewer, sample, shape):
    viewer.open_sample("napari-ontogeny", sample)
    dock, inputs = open_dock(viewer, ORDER), list(viewer.layers)
    press(dock, "Run")
    assert list(viewer.layers)[: len(inputs)] == inputs
    assert "Reliable" in dock.verdict.text()
    assert (
        next(layer for layer in viewer.layers if layer.name.startswith("ordered")).data.shape
        == shape
    )


def test_channels_that_napari_split_are_taken_together(viewer, embryos):
    viewer.add_image(
        embryos.images.data,
        channel_axis=1,
        name=list("abc"),
        colormap=["gray", "red", "cyan"],
        translate=(0, 7, 9),
    )
    dock = open_dock(viewer, ORDER)
    dock.picker.layer.setCurrentText("a + b + c (as channels)")
    press(dock, "Run")
    assert viewer.layers["ordered c"].colormap.colors[-1].tolist() == [0, 1, 1, 1]
    assert viewer.layers["ordered c"].translate.tolist() == [0, 7, 9]


def test_bad_input_is_explained(viewer):
    dock = open_dock(viewer, ORDER)
    press(dock, "Run")
    assert "Open some images" in dock.message.text()
    viewer.add_image(np.zeros((5, 30, 30)))
    press(dock, "Run")
    assert "blank" in dock.message.text()


def test_the_other_figures_and_a_movie(viewer, dock, tmp_path, answer):
    for count, text in enumerate(("Profiles", "Montage", "Stage averages"), 1):
        press(dock, text)
        assert len(dock.findChildren(FigureWindow)) == count
    answer(choose=1, save_file=tmp_path / "average.gif")
    press(dock, "Movie…")
    assert dock.message.text() == "Wrote average.gif."


def test_placing_keeps_the_sample_sheet_and_other_images_hide_the_verdict(
    viewer, dock, embryos, tmp_path, answer
):
    pd.DataFrame({"index": range(30), "genotype": ["wt", "mutant"] * 15}).to_csv(
        tmp_path / "sheet.csv", index=False
    )
    answer(open_file=tmp_path / "sheet.csv", save_file=tmp_path / "a.ontogeny")
    press(dock, "Sample sheet…")
    press(dock, "Save")
    dock.session.attempt(lambda: dock.place(tmp_path / "a.ontogeny"))
    finish(dock)
    assert (
        "fit" in dock.session.ordering.table
        and dock.session.project.table["genotype"][1] == "mutant"
    )
    assert dock.verdict.isVisible()
    viewer.add_image(embryos.images.data[:9, 0])
    assert not dock.verdict.isVisible()
