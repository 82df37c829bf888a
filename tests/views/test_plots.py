import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from kohonet import GLVQ, SOM, SOMClassifier, TableMap, VectorQuantizer, plot
from kohonet.errors import DataError, KohonetWarning, ParameterError

matplotlib.use("Agg")


@pytest.fixture
def ax():
    return Figure(dpi=40).add_subplot()


def drawn(ax):
    ax.figure.draw_without_rendering()
    return ax


def values(ax):
    return np.ma.filled(drawn(ax).collections[0].get_array().astype(float), np.nan)


def centers(ax):
    return np.array([path.vertices[:-1].mean(axis=0) for path in ax.collections[0].get_paths()])


def chain(*prototypes, **settings):
    return SOM.from_prototypes(np.array(prototypes, float)[:, None], **settings)


@pytest.mark.parametrize("topology", ["hexagonal", "rectangular"])
def test_a_unit_is_the_same_cell_in_every_plot(topology):
    som, X = chain(*range(6), shape=(2, 3), topology=topology), [[2]]
    hits, plane, labels, path, shares = Figure().subplots(5)
    assert values(plot.hits(som, X, ax=hits)).tolist() == [0, 0, 1, 0, 0, 0]
    assert values(plot.plane(som, 0, ax=plane)).tolist() == [0, 1, 2, 3, 4, 5]
    cell = centers(hits)[2]
    np.testing.assert_allclose(centers(plane)[2], cell)
    np.testing.assert_allclose(plot.labels(som, X, ["a"], ax=labels).texts[0].get_position(), cell)
    np.testing.assert_allclose(plot.trajectory(som, X, ax=path).lines[0].get_xydata()[0], cell)
    assert plot.class_shares(som, X, ["a"], ax=shares).collections[1].get_paths()[0].contains_point(cell + 0.1)

    on_screen = hits.transData.transform(centers(hits))
    assert on_screen[2, 0] == on_screen[:3, 0].max()  # at the right
    assert on_screen[2, 1] > on_screen[3:, 1].max()  # of the top row


@pytest.mark.parametrize("shape", [(3, 4), (4, 3), (4, 4)])
def test_a_hexagonal_map_of_its_own_positions_has_a_flat_u_matrix(ax, shape):
    rows, columns = np.indices(shape).reshape(2, -1)
    positions = np.column_stack([columns + rows % 2 / 2, rows * np.sqrt(0.75)])
    np.testing.assert_allclose(values(plot.u_matrix(SOM.from_prototypes(positions, shape=shape), ax=ax)), 1)
    np.testing.assert_allclose(centers(ax) - centers(ax)[0], positions, atol=1e-12)


def test_empty_units_have_no_hits_and_no_mean():
    som, X = chain(0, 5, 10), [[0], [10]]
    hits, means = Figure().subplots(2)
    assert values(plot.hits(som, X, ax=hits)).tolist() == [1, 0, 1]
    np.testing.assert_equal(values(plot.plane(som, 0, X, ax=means)), [0, np.nan, 10])


def test_a_constant_column_draws(ax):
    som = SOM((2, 2), random_state=0).fit([[0, 0.1], [1, 0.1], [2, 0.1]])
    np.testing.assert_allclose(values(plot.plane(som, 1, ax=ax)), 0.1)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 1  # rounding errors are not blown up


def test_no_border_is_drawn_where_a_cluster_goes_round_the_ring(ax):
    X = np.repeat([0, 10, 11, 1], 10)[:, None] + np.linspace(0, 0.01, 40)[:, None]
    plot.clusters(TableMap.from_som(chain(0, 10, 11, 1, periodic=True), X, 2), ax=ax)
    (borders,) = (each for each in ax.collections if isinstance(each, LineCollection))
    assert {round(side[0, 0] - centers(ax)[0, 0], 6) for side in borders.get_segments()} == {0.5, 2.5}


def test_a_table_map_is_drawn_in_original_units(model, customers):
    rows = model.annotate(customers)
    by_unit = rows.group_by("unit").agg(pl.col("income").mean(), (pl.col("left") == "yes").mean())
    income, left, prototypes, joined = Figure().subplots(4)
    np.testing.assert_allclose(
        values(plot.plane(model, "income", customers, ax=income))[by_unit["unit"]], by_unit["income"]
    )
    shares = values(plot.plane(model, "left", customers, category="yes", ax=left))
    np.testing.assert_allclose(shares[by_unit["unit"]], by_unit["left"])
    assert (
        np.median(abs(values(plot.plane(model, "age", ax=prototypes))[rows["unit"]] - customers["age"].to_numpy())) < 3
    )
    assert "2021" in [
        label.get_text() for label in drawn(plot.plane(model, "joined", ax=joined)).child_axes[0].get_yticklabels()
    ]


def test_planes_has_one_for_each_number_and_category(model):
    figure = Figure()
    assert plot.planes(model, columns=["age", "home"], figure=figure) is figure
    assert [ax.get_title() for ax in figure.axes] == ["age", "home: family", "home: own", "home: rent"]


def test_planes_says_when_it_stops(monkeypatch):
    monkeypatch.setattr(plot, "MOST_PLANES", 2)
    with pytest.warns(KohonetWarning, match="first 2 of 3"):
        assert len(plot.planes(SOM.from_prototypes(np.eye(3)), figure=Figure()).axes) == 2


def test_names_are_never_read_as_formulas():
    name = r"cost $\nonsense{$ _x"
    table = pl.DataFrame({name: np.arange(20) / 3, "kind": ["_hidden", r"$\bad{$"] * 10})
    model = TableMap((2, 2), n_clusters=2, random_state=0).fit(table)
    plane, shares, labels, clusters = Figure().subplots(4)
    plot.plane(model, name, ax=plane)
    plot.class_shares(model, table, "kind", ax=shares)
    plot.labels(model, table, "kind", ax=labels)
    plot.clusters(model, ax=clusters)
    assert drawn(plane).get_title() == name
    assert [text.get_text() for text in shares.get_legend().get_texts()] == [r"$\bad{$", "_hidden"]


def test_the_net_joins_the_prototypes_of_neighbours(ax):
    prototypes = np.array([[0, 0], [1, 3], [4, 2]], float)
    net = plot.lattice(SOM.from_prototypes(prototypes), [[0.5, 0.5]], ax=ax).lines[-1].get_xydata()
    np.testing.assert_equal(net.reshape(-1, 3, 2)[:, :2], prototypes[[[0, 1], [1, 2]]])


def test_wider_data_is_projected_on_two_or_three_axes(model, customers, ax):
    assert drawn(plot.lattice(model, customers, ax=ax)).get_xlabel() == "Principal axis 1"
    solid = plot.lattice(model, customers, columns=["age", "income", "noise"], ax=Figure().add_subplot(projection="3d"))
    assert drawn(solid).get_zlabel() == "noise"


@pytest.mark.parametrize(("metric", "winner"), [("euclidean", 0), ("manhattan", 1)])
def test_voronoi_cells_follow_the_metric(ax, metric, winner):
    som = SOM.from_prototypes([[3, 3], [0, 5]], metric=metric)
    image = plot.voronoi(som, [[0, 0]], ax=ax).images[0]
    left, right, bottom, top = image.get_extent()
    pixels = image.get_array()

    def color(x, y):
        return pixels[
            int((y - bottom) / (top - bottom) * len(pixels)), int((x - left) / (right - left) * len(pixels))
        ].tolist()

    assert color(3, 3) != color(0, 5)
    assert color(0, 0) == color(*som.prototypes_[winner])


def test_voronoi_cells_follow_a_learned_distance(ax, rng):
    X = rng.normal(size=(200, 2)) @ [[3, 3], [0.5, -0.5]]
    glvq = GLVQ(prototypes_per_class=1, relevance="matrix", random_state=0).fit(X, X[:, 0] > X[:, 1])
    image = plot.voronoi(glvq, X, ax=ax).images[0]
    left, right, bottom, top = image.get_extent()
    columns, lines = ((X - (left, bottom)) / (right - left, top - bottom) * len(image.get_array())).astype(int).T
    reds = image.get_array()[lines, columns, 0]
    assert np.mean((reds > 0.5) == glvq.predict(X)) > 0.95  # a few rows lie under the border's line


def test_a_classifier_and_a_quantizer_are_drawn_too(customers):
    X = customers["age", "noise"]
    classifier = SOMClassifier(shape=(3, 4), random_state=0).fit(X, customers["left"])
    hits, labels = Figure().subplots(2)
    assert (
        values(plot.hits(classifier, X["noise", "age"], ax=hits)).tolist() == classifier.som_.hits(X).ravel().tolist()
    )
    assert len(plot.labels(VectorQuantizer(3, random_state=0).fit(X), X, customers["left"], ax=labels).texts) == 3


def test_the_learning_curve_gets_axes_of_its_own(model):
    from matplotlib import pyplot

    ax = plot.learning_curve(model)
    pyplot.close(ax.figure)
    np.testing.assert_equal(ax.lines[0].get_ydata(), model.som_.learning_curve_)


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda model, table: plot.plane(model, "incme"), ParameterError, "Did you mean 'income'"),
        (lambda model, table: plot.plane(model, "home"), ParameterError, "'family', 'own', 'rent'"),
        (lambda model, table: plot.plane(model, "left"), ParameterError, "supplementary.*Pass the table"),
        (lambda model, table: plot.voronoi(model), ParameterError, "needs 2 columns"),
        (lambda model, table: plot.labels(model, table, ["a"]), DataError, "each of 600 rows"),
        (lambda model, table: plot.clusters(model.som_), ParameterError, "unit_clusters needs"),
        (lambda model, table: plot.learning_curve(chain(0, 1)), ParameterError, "no learning curve"),
    ],
)
def test_mistakes_are_named(model, customers, draw, error, message):
    with pytest.raises(error, match=message):
        draw(model, customers)
