import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kohonet import Lattice
from kohonet.errors import ParameterError
from kohonet.neighborhoods import NEIGHBORHOODS, bubble, neighborhood_weights
from kohonet.training.smoothing import smooth


@st.composite
def lattices(draw):
    shape = draw(st.lists(st.integers(1, 6), min_size=1, max_size=3))
    periodic = [draw(st.booleans()) for _ in shape]
    return Lattice(shape, draw(st.sampled_from(["auto", "rectangular"])), periodic)


def distance_matrix(lattice):
    """From the definition: odd hexagonal rows shift by a half, and a periodic axis has images on either side."""
    points = np.array(list(np.ndindex(lattice.shape)), dtype=float)
    periods = np.array(lattice.shape, dtype=float)
    if lattice.topology == "hexagonal":
        points[:, 1] += points[:, 0] % 2 / 2
        points[:, 0] *= 0.75**0.5
        periods[0] *= 0.75**0.5
    gaps = np.abs(points[:, None] - points)
    return np.linalg.norm(np.where(lattice.periodic, np.minimum(gaps, periods - gaps), gaps), axis=2)


@given(lattices())
def test_distances_and_edges_follow_the_definition(lattice):
    units, expected = np.arange(lattice.n_units), distance_matrix(lattice)
    assert_allclose(lattice.distance(units[:, None], units), expected, atol=1e-12)
    assert_array_equal(lattice.edges, np.argwhere(np.triu(np.isclose(expected, 1))))


@given(lattices(), st.sampled_from(sorted(set(NEIGHBORHOODS) - {"mexican_hat"})), st.sampled_from([0, 0.5, 1, 2.5]))
def test_smoothing_is_the_full_neighbourhood_matrix(lattice, name, sigma):
    values = np.random.default_rng(0).normal(size=(lattice.n_units, 3))
    matrix = neighborhood_weights(NEIGHBORHOODS[name], distance_matrix(lattice), sigma)
    assert_allclose(smooth(values, lattice, NEIGHBORHOODS[name], sigma), matrix @ values, atol=1e-12)


@pytest.mark.parametrize("periodic", [False, True])
def test_smoothing_along_an_axis_of_many_bands(periodic, rng):
    lattice, values = Lattice((300,), periodic=periodic), rng.normal(size=(300, 2))
    expected = np.exp(-(distance_matrix(lattice) ** 2) / 8) @ values
    assert_allclose(smooth(values, lattice, NEIGHBORHOODS["gaussian"], 2), expected, atol=1e-12)


@pytest.mark.parametrize("unit", [5, 6, 9, 10])
def test_an_inner_hexagon_has_six_neighbours(unit):
    distances = Lattice((4, 4)).distance(unit, np.arange(16))
    assert np.isclose(distances, 1).sum() == 6
    assert bubble(distances, 1).sum() == Lattice((4, 4)).touching(unit, np.arange(16)).sum() == 7


def test_diagonals_touch_on_a_rectangular_lattice():
    assert Lattice((3, 3, 3)).touching(13, np.arange(27)).all()
    assert Lattice((4, 4), "rectangular").touching(0, np.arange(16)).sum() == 4
    assert Lattice((4, 4), "rectangular", periodic=True).touching(0, np.arange(16)).sum() == 9


def test_a_hexagonal_sheet_wraps_only_an_even_number_of_rows():
    with pytest.raises(ParameterError, match="even number of rows"):
        Lattice((3, 4), "hexagonal", periodic=True)
    assert Lattice((3, 4), periodic=True).topology == "rectangular"
    assert Lattice((3, 4), periodic=(False, True)).topology == "hexagonal"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"shape": 5}, "shape"),
        ({"shape": (0, 3)}, "shape"),
        ({"shape": (2.5, 3)}, "shape"),
        ({"shape": (10**5, 10**5)}, "units"),
        ({"shape": (3,), "topology": "hexagonal"}, "two axes"),
        ({"shape": (3, 3), "topology": "round"}, "topology"),
        ({"shape": (3, 3), "periodic": (True,)}, "periodic"),
    ],
)
def test_bad_arguments_are_named(arguments, named):
    with pytest.raises(ParameterError, match=named):
        Lattice(**arguments)
