import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ontogeny import InputError, OrderSettings, Stack, TrackSettings
from ontogeny.stack import LazyFrames, as_stack


@given(st.permutations("TCZYX"))
def test_a_frame_is_the_same_whatever_the_order_of_axes(axes):
    data = np.arange(2 * 3 * 4 * 5 * 6).reshape(2, 3, 4, 5, 6)
    stack = Stack(data.transpose(["TCZYX".index(axis) for axis in axes]), "".join(axes))
    assert np.array_equal(stack.frame(1), data[1])
    assert np.array_equal(stack.frame(1, channel=2), data[1, 2:])


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3, 5, 20, 20), "TZYX"),
        ((9, 2, 20, 20), "TCYX"),
        ((9, 20, 20, 3), "TYXC"),
        ((9, 20, 20), "TYX"),
    ],
)
def test_axes_are_guessed_and_can_be_overridden(shape, axes):
    stack = as_stack(np.zeros(shape), "T")
    assert stack.axes == axes
    assert stack.guessed == (axes in ("TZYX", "TCYX"))
    assert as_stack(stack, "T", axes[::-1].lower()).axes == axes[::-1]


@pytest.mark.parametrize(
    "key", [1, -1, slice(1, 3), (slice(None), 0), (2, slice(1, 2), 0), Ellipsis, slice(0, 0)]
)
def test_lazy_frames_index_like_an_array(key):
    data = np.arange(48).reshape(4, 3, 4)
    assert np.array_equal(LazyFrames(data.__getitem__, data.shape, data.dtype)[key], data[key])


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        Stack(np.broadcast_to(0, (2, 10**5, 10**5)), "TYX")


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (TrackSettings, {"diametre": 3}, "Did you mean 'diameter'"),
        (TrackSettings, {"diameter": -1}, "at least"),
        (TrackSettings, {"diameter": float("nan")}, "a number"),
        (TrackSettings, {"frames": (5, 2)}, "first and the last"),
        (OrderSettings, {"method": "best"}, "auto, paper"),
        (OrderSettings, {"resolution": 50.5}, "whole number"),
    ],
)
def test_bad_settings_are_named(kind, values, message):
    with pytest.raises(InputError, match=message):
        kind.from_mapping(values)
