"""The page in headless Chromium, against Python's numbers. Any console message or network request fails a test."""

import csv
import re
import shutil

import numpy as np
import polars as pl
import pytest

from kohonet import SOM, TableMap
from kohonet.views.layout import Layout

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on the PATH")

COUNT_PAINTS = """
    window.paints = 0;
    const put = CanvasRenderingContext2D.prototype.putImageData;
    CanvasRenderingContext2D.prototype.putImageData = function (...args) { window.paints++; put.apply(this, args); };
"""


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        tab.add_init_script(COUNT_PAINTS)
        tab.faults = []
        tab.on("console", lambda message: tab.faults.append(message.text))
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))
        tab.on("request", lambda request: request.url.startswith("file:") or tab.faults.append(request.url))
        yield tab


def settle(page):
    """Wait out the frames in which the page reacts to loading or to a new size."""
    page.evaluate("async () => { for (let i = 0; i < 5; i++) await new Promise(requestAnimationFrame); }")


@pytest.fixture
def show(tab, tmp_path):
    def load(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        tab.emulate_media(media="screen", color_scheme="light")
        tab.set_viewport_size({"width": 1280, "height": 900})
        tab.mouse.move(0, 0)
        tab.goto((tmp_path / "report.html").as_uri())
        settle(tab)
        return tab

    tab.faults.clear()
    yield load
    assert tab.faults == []


@pytest.fixture(scope="module")
def html(model, customers):
    return model.report(customers).html


@pytest.fixture(scope="module")
def rows(model, customers):
    return model.annotate(customers)


def point(page, model, unit, surface="#map .surface"):
    box, layout = page.locator(surface).bounding_box(), Layout.of(model.som_.lattice_)
    x, y = layout.centers[unit] / layout.size
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def texts(page, selector):
    return [re.sub("[\u2068\u2069]", "", text) for text in page.locator(selector).all_text_contents()]


def shows(text, value):
    """Whether the text is the value, to the digits that it has."""
    digits = text.replace(",", "").replace("\N{MINUS SIGN}", "-").removesuffix("%")
    error = abs(float(digits) - value * (100 if text.endswith("%") else 1))
    return error <= 0.501 * 10 ** -len(digits.partition(".")[2])


def readouts(page):
    return dict(zip(texts(page, ".plane .name"), texts(page, ".plane .readout"), strict=True))


def compared(page):
    lines = zip(
        texts(page, "#compared bdi"),
        texts(page, "#compared td:nth-child(3)"),
        texts(page, "#compared .quiet"),
        strict=True,
    )
    return {name: (here, everywhere) for name, here, everywhere in lines}


def test_hovering_marks_a_unit_in_every_plane_and_repaints_none(show, html, model, rows):
    page = show(html)
    pools = rows.group_by("unit").agg(pl.len(), pl.col("age").mean()).filter(pl.col("len") >= 5).sort("unit")
    paints, n_exact = page.evaluate("paints"), 0
    for unit, size, age in pools.head(6).rows():
        page.mouse.move(*point(page, model, unit))
        assert texts(page, "#tooltip header > *") == [
            str(model.unit_clusters_[unit]),
            f"Unit {unit} ({unit // 12}, {unit % 12})",
            f"{size} rows",
        ]
        if "pooled" not in page.inner_text("#tooltip"):
            assert shows(readouts(page)["age"], age)
            n_exact += 1
    assert n_exact > 0
    assert page.locator(".marker.shown").count() == 7
    for place in (1, 6):
        surface = f".plane:nth-child({place}) .surface"
        box = page.locator(f"{surface} .marker").bounding_box()
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        assert middle == pytest.approx(point(page, model, unit, surface), abs=1)
    assert page.evaluate("paints") == paints


def test_a_cluster_is_compared_with_the_table_by_mouse_or_keyboard(show, html, model, rows):
    page = show(html)
    page.click(".cluster >> nth=1")
    own = rows.filter(cluster=1)
    assert page.inner_text("#selection-size").startswith(f"{len(own)} rows")
    lines = compared(page)
    for name in ("age", "income", "noise"):
        assert shows(lines[name][0], own[name].mean())
        assert shows(lines[name][1], rows[name].mean())
    assert shows(lines["home: own"][0], (own["home"] == "own").mean())
    assert lines["joined"][0] == own["joined"].mean().date().isoformat()
    assert list(lines)[-1] == "noise"

    page.keyboard.press("Escape")
    assert page.is_hidden("#comparison")
    page.mouse.move(0, 0)
    page.focus("#map")
    for key in ("ArrowRight", "ArrowDown", "ArrowRight", " "):
        page.keyboard.press(key)
    assert page.inner_text("#selection-name") == "Unit 13 (1, 1)"
    page.keyboard.press("Enter")
    assert page.inner_text("#selection-name") == f"Cluster {model.unit_clusters_[13]}"


def test_the_control_changes_the_clusters_and_names_the_command(show, html, model, customers, rows):
    page = show(html)
    assert page.is_hidden("#recluster")
    assert texts(page, ".cluster .size") == [f"{size / 600:.0%}{size} rows" for size in np.bincount(model.labels_)]
    assert shows(texts(page, "#profile tr:has(bdi:text-is('age')) td")[2], rows.filter(cluster=2)["age"].mean())

    page.focus("#cluster-count")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    sizes = np.bincount(model.map_clusters(customers).partition(5)[rows["unit"]])
    assert texts(page, "#profile tbody tr:first-child td") == [*map(str, sizes), "600"]
    assert page.locator(".cluster").count() == page.locator(".label").count() == 5
    assert page.inner_text("#recluster-command") == "kohonet recluster model.kohonet DATA --clusters 5"


def test_planes_are_searched_sorted_and_enlarged(show, html):
    page = show(html)
    assert texts(page, ".plane .name")[-2:] == ["left", "noise"]
    assert texts(page, ".plane:has(.tag) .name") == ["left"]
    page.select_option("#plane-order", "table")
    assert texts(page, ".plane .name") == ["income", "age", "joined", "home", "noise", "left"]
    page.fill("#plane-search", "RENT")
    assert texts(page, ".plane .name") == ["home"]
    assert page.input_value(".plane select") == "rent"
    page.click(".plane .name")
    assert texts(page, "#view-column option:checked") == ["home: rent"]
    page.click("[data-view=distances]")
    assert "Far from them" in page.inner_text("#map-legend")


def test_it_fits_a_phone_turns_dark_and_prints_light(show, html):
    page = show(html)
    background = "getComputedStyle(document.querySelector('.card')).backgroundColor"
    page.set_viewport_size({"width": 340, "height": 700})
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click("#theme")
    assert page.evaluate(background) == "rgb(24, 28, 35)"
    page.emulate_media(media="print")
    playwright.expect(page.locator("#map-card")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_dragging_selects_rows_to_compare_find_and_download(show, model, customers, rows):
    page = show(model.report(customers, include_rows=True).html)
    assert page.is_visible("text=This page holds raw rows")
    page.mouse.move(*point(page, model, 0))
    page.mouse.down()
    page.mouse.move(*point(page, model, 5))
    page.mouse.up()
    own = rows.filter(pl.col("unit") <= 5)
    assert page.inner_text("#selection-name") == "6 units"
    assert shows(compared(page)["income"][0], own["income"].mean())

    with page.expect_download() as download:
        page.click("#download")
    assert pl.read_csv(download.value.path())["id", "unit", "cluster"].rows() == own["id", "unit", "cluster"].rows()

    page.keyboard.press("Escape")
    page.fill("#row-search", rows["id"][77].lower())
    assert texts(page, "#row-lines td")[:3] == ["78", str(rows["cluster"][77]), str(rows["unit"][77])]
    page.fill("#row-search", "")
    page.check("#only-outliers")
    assert page.inner_text("#row-count").startswith(f"{rows['outlier'].sum()} row")


def test_names_and_cells_stay_text(show, rng):
    names = ["</script><b>bold</b>", '<img src="x" onerror="console.log(1)">', "{{ 7 * 7 }} & <!--", "الدخل", "年齢"]
    cells = ["<i>slanted</i>", "=1+1", "@home", 'a,"b"']
    table = pl.DataFrame(rng.normal(size=(80, 5)), names).with_columns(pl.Series("=kind", cells * 20))
    page = show(TableMap((3, 3), random_state=0).fit(table).report(table, include_rows=True, title="<u>t</u>").html)
    page.click(".cluster >> nth=0")
    page.keyboard.press("Escape")
    assert page.locator("b, i, u, img").count() == 0
    assert set(texts(page, ".plane .name")) == set(table.columns)
    assert set(texts(page, ".plane option")) == set(cells)
    assert page.title().startswith("<u>t</u>")

    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.reader(file))
    assert [line[5] for line in lines[:5]] == ["'=kind", "<i>slanted</i>", "'=1+1", "'@home", 'a,"b"']
    assert [float(line[0]) for line in lines[1:]] == table[names[0]].to_list()


@pytest.mark.parametrize(("shape", "periodic"), [((25,), True), ((5, 6), True), ((3, 3, 4), False)])
def test_other_lattices_draw_each_unit_where_python_put_it(show, customers, shape, periodic):
    model = TableMap(shape, periodic=periodic, n_clusters=3, random_state=0).fit(customers)
    page = show(model.report(customers).html)
    hits = np.bincount(model.annotate(customers)["unit"], minlength=len(model.unit_clusters_))
    for unit in (0, 14, len(hits) - 1):
        page.mouse.move(*point(page, model, unit))
        assert re.match(rf"Unit {unit}\b", page.inner_text("#tooltip strong"))
        assert page.inner_text("#tooltip .rows").startswith(f"{hits[unit]} row")


def test_of_many_planes_only_those_in_view_are_drawn(show, rng):
    X = rng.normal(size=(100, 300))
    page = show(TableMap.from_som(SOM.from_prototypes(X[:12], shape=(3, 4)), X, 2).report(X).html)
    page.click("#more-planes")
    page.locator(".plane").last.scroll_into_view_if_needed()
    playwright.expect(page.locator(".plane canvas").last).not_to_have_attribute("width", "0")
    assert page.locator(".plane").count() == 300
    assert page.locator('.plane canvas:not([width="0"])').count() < 80


def test_a_notebook_shows_the_page_inline_even_with_no_planes(show, model, customers):
    page = show("<!doctype html><h1>Notebook</h1>" + model.report(customers.head(4))._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator(".cluster").first.click()
    assert frame.locator("#selection-name").inner_text() == "Cluster 0"
    assert frame.locator("#no-planes").is_visible()
