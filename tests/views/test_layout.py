import numpy as np
import pytest
from scipy.spatial.distance import pdist

from kohonet import Lattice
from kohonet.views.layout import Layout
from kohonet.views.palette import steady_colors

SHEETS = [
    Lattice((4, 5)),
    Lattice((3, 4)),
    Lattice((4, 5), "rectangular"),
    Lattice((4, 5), periodic=True),
    Lattice((3, 5), periodic=(False, True)),
    Lattice((3, 5), periodic=True),
    Lattice((7,)),
    Lattice((7,), periodic=True),
]


@pytest.mark.parametrize("lattice", SHEETS, ids=str)
def test_cells_share_a_side_exactly_where_units_are_neighbours(lattice):
    across = Layout.of(lattice).across
    pairs = {
        tuple(sorted((unit, other))) for unit, others in enumerate(across.tolist()) for other in others if other >= 0
    }
    assert pairs == set(map(tuple, lattice.edges.tolist()))


@pytest.mark.parametrize("shape", [(1,), (300,), (1, 5), (5, 1), (4, 5), (3, 4, 5), (2, 3, 2, 2)])
def test_every_unit_has_a_place_of_its_own_within_the_drawing(shape):
    layout = Layout.of(Lattice(shape))
    assert (pdist(layout.centers) > 0.999).all()
    assert (layout.cells() > 0).all()
    assert (layout.cells() < layout.size).all()


def test_a_cube_is_drawn_as_slices():
    layout = Layout.of(Lattice((3, 2, 4)))
    assert [text for *_, text in layout.captions] == ["[0, :, :]", "[1, :, :]", "[2, :, :]"]
    for centers in layout.centers.reshape(3, 8, 2):
        np.testing.assert_allclose(centers - centers[0], [(x, y) for y in range(2) for x in range(4)], atol=1e-12)


def test_a_label_stands_inside_a_cluster_that_surrounds_another():
    groups = np.zeros((9, 9), int)
    groups[3:6, 3:6] = 1
    anchors = Layout.of(Lattice((9, 9), "rectangular")).anchors(groups.ravel())
    assert anchors[1] == 40
    assert groups.flat[anchors[0]] == 0


def test_a_region_keeps_its_colour_when_another_splits():
    two, three = np.array([0, 0, 0, 0, 0, 1, 1, 1, 1]), np.array([1, 1, 1, 2, 2, 0, 0, 0, 0])
    before, after = steady_colors([two, three], start=0)
    assert after[:2] == before[::-1]
    assert after[2] not in before
