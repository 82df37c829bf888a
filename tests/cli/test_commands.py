import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kohonet

STUDENTS = Path(__file__).parents[2] / "examples" / "students"
PLACES = ["unit", "map_row", "map_col", "cluster", "distance", "outlier"]


def table(text):
    return pl.read_csv(io.StringIO(text))


def test_fit_writes_four_files_and_says_what_it_found(cli, shop):
    out = cli("fit shop.csv --supplementary left").out
    folder = Path("shop-kohonet")
    assert sorted(path.name for path in folder.iterdir()) == [
        "clusters.csv",
        "model.kohonet",
        "report.html",
        "rows.csv",
    ]
    typed = pl.read_csv("shop.csv", infer_schema=False)
    assert_frame_equal(pl.read_csv(folder / "rows.csv", infer_schema=False)[typed.columns], typed)
    rows = pl.read_csv(folder / "rows.csv")
    assert rows.columns[5:11] == PLACES
    assert rows.select("plan", "cluster").unique().sort("cluster")["plan"].to_list() == ["basic", "gold", "family"]
    assert pl.read_csv(folder / "clusters.csv")["size"].to_list() == np.bincount(rows["cluster"]).tolist()
    for words in ("600 rows", "identifier", "supplementary", "2% missing", "The map is", "gold", "report.html"):
        assert words in out


def test_predict_repeats_the_fit_and_adds_the_target(cli, shop, fitted):
    predicted = table(cli(f"predict {fitted}/model.kohonet shop.csv").out)
    assert_frame_equal(predicted, pl.read_csv(fitted / "rows.csv"))
    assert (predicted["predicted"] == shop["left"]).mean() > 0.85


def test_all_of_the_credit_data_is_labelled_alike_by_fit_and_predict(cli, reference_data):
    data = reference_data / "customers" / "credit_data.csv"
    cli(f"fit {data} --supplementary Status -o out")
    rows = pl.read_csv("out/rows.csv")
    assert (rows.height, rows["unit"].min() >= 0) == (4454, True)
    assert_frame_equal(table(cli(f"predict out {data}").out)[PLACES], rows[PLACES])


def test_the_students_exercise_is_one_command(cli):
    cli(
        f"fit {STUDENTS}/students.csv -o out --scale minmax --init {STUDENTS}/initial_weights.csv --shape 4 --sigma 0 "
        "--algorithm online --learning-rate 0.3,0.25,0.2,0.15,0.1,0.05 --no-shuffle --supplementary scholarship "
        "--clusters 4"
    )
    published = np.loadtxt(STUDENTS / "final_weights.csv", delimiter=",")
    np.testing.assert_allclose(kohonet.load("out/model.kohonet").som_.prototypes_, published, atol=1e-5)
    assert np.bincount(pl.read_csv("out/rows.csv")["unit"]).tolist() == [1, 8, 7, 4]
    clusters = pl.read_csv("out/clusters.csv")
    assert clusters.select("size", "scholarship: mean").rows() == [(8, 0.96875), (7, 0), (4, 0.9375), (1, 0)]
    Path("new.csv").write_text(
        "male,all_credits,history,eng_graphics,mathematics,chemistry,physics\n1,1,80,80,75,70,80"
    )
    assert table(cli("predict out new.csv").out).select("unit", "cluster").row(0) == (3, 2)


def test_the_same_command_gives_the_same_bytes_at_any_thread_count(cli, shop, fitted):
    cli("fit shop.csv -o out --target left --jobs 1")
    for name in ("rows.csv", "clusters.csv"):
        assert Path("out", name).read_bytes() == (fitted / name).read_bytes()


@pytest.mark.filterwarnings("ignore:Column 'age'")
def test_options_reach_the_library(cli, shop):
    cli(
        "fit shop.csv -o out --shape 4x6 --topology rectangular --periodic-axis 1 --neighborhood bubble --sigma 3,1 "
        "--epochs 5 --no-subsample --init sample --metric manhattan --weight spend=2 --scale standard --clusters 2 "
        "--categorical age --ignore left --outlier-share 0.05 --seed 7"
    )
    expected = kohonet.TableMap(
        shape=(4, 6),
        topology="rectangular",
        periodic=(False, True),
        neighborhood="bubble",
        sigma=(3, 1),
        epochs=5,
        subsample=None,
        init="sample",
        metric="manhattan",
        weights={"spend": 2},
        scale="standard",
        n_clusters=2,
        categorical=["age"],
        ignore=["left"],
        outlier_share=0.05,
        random_state=7,
    )
    model = kohonet.load("out/model.kohonet")
    assert model.get_params() == expected.get_params()
    np.testing.assert_array_equal(model.som_.prototypes_, expected.fit(shop).som_.prototypes_)


def test_reading_overrides_give_the_clean_file_s_result(cli, shop, fitted):
    text = shop.write_csv(separator="|", decimal_comma=True)
    Path("odd.txt").write_text(f"a|b|c|d|e\n{text}1|2|3|x|y\n", encoding="utf-32")
    options = "--encoding utf-32 --separator '|' --skip-rows 1 --skip-footer 1 --decimal ,"
    assert_frame_equal(
        table(cli(f"predict {fitted} odd.txt {options}").out)[PLACES], pl.read_csv(fitted / "rows.csv")[PLACES]
    )


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet", "deeper/rows.xlsx"])
def test_predict_writes_the_format_that_the_name_asks_for(cli, shop, fitted, name):
    assert "600 rows" in cli(f"predict {fitted} shop.csv -o {name}").out
    assert kohonet.read_table(name)["unit"].to_list() == pl.read_csv(fitted / "rows.csv")["unit"].to_list()


def test_raw_fcs_files_are_transformed_as_in_training(cli, reference_data):
    data = reference_data / "flow" / "68983.fcs"
    out = cli(f"fit {data} -o out --compensate --arcsinh 150 --shape 4x4 --format parquet").out
    assert "carried along" in next(line for line in out.splitlines() if line.strip().startswith("Time"))
    cli(f"predict out {data} -o again.parquet")
    assert_frame_equal(pl.read_parquet("again.parquet"), pl.read_parquet("out/rows.parquet"))


def test_recluster_keeps_the_map(cli, shop, fitted):
    cli(f"recluster {fitted} shop.csv --clusters 5")
    rows = pl.read_csv("shop-kohonet-5/rows.csv")
    assert rows["unit"].equals(pl.read_csv(fitted / "rows.csv")["unit"])
    assert rows["cluster"].n_unique() == 5
    assert table(cli("predict shop-kohonet-5 shop.csv").out)["cluster"].equals(rows["cluster"])


def test_a_report_holds_rows_only_on_request(cli, shop, fitted):
    cli(f"report {fitted} shop.csv")
    cli(f"report {fitted} shop.csv -o rows.html --include-rows")
    assert ['"00123"' in Path(name).read_text(encoding="utf-8") for name in ("report.html", "rows.html")] == [0, 1]


def test_info_describes_any_model(cli, fitted):
    out = cli(f"info {fitted}").out
    assert all(words in out for words in ("TableMap", "600 rows", "hexagonal", "gold", "held-out", "baseline"))
    kohonet.save(kohonet.LVQ().fit([[0], [1]], ["cat", "dog"]), "pets.kohonet")
    assert "cat, dog" in cli("info pets.kohonet").out


def test_a_cod_map_labels_rows_and_makes_a_report(cli, reference_data):
    folder = reference_data / "som_pak"
    errors = table(cli(f"predict {folder}/reference/phase2.cod {folder}/ex.dat").out)["distance"]
    assert errors.mean() == pytest.approx(3.571, abs=5e-4)
    overheating = table(cli(f"predict {folder}/reference/calibrated.cod {folder}/ex_fdy.dat").out)
    assert overheating["unit_label"].eq("fault").sum() == 9
    cli(f"report {folder}/reference/phase2.cod {folder}/ex_fts.dat")
    assert "ex_fts.dat" in Path("report.html").read_text(encoding="utf-8")


def test_a_model_of_plain_numbers_finds_its_columns(cli, shop):
    Path("map.cod").write_text("2 rect 3 1 bubble\n25 20 basic\n45 90 gold\n70 50 family\n")
    Path("classes.cod").write_text("2 lvq\n25 20 basic\n45 90 gold\n70 50 family\n")
    assert table(cli("predict map.cod shop.csv").out)["unit_label"].to_list() == shop["plan"].to_list()
    assert table(cli("predict classes.cod shop.csv").out)["predicted"].to_list() == shop["plan"].to_list()
    cli("recluster map.cod shop.csv --clusters 2 -o out")
    assert pl.read_csv("out/rows.csv").columns[:5] == shop.columns
    shop.with_columns(height=pl.col("age") * 1.5).write_csv("wider.csv")
    assert "takes 2 columns" in cli("predict map.cod wider.csv", fails=True).err


def test_export_goes_by_the_file_s_name(cli, shop, fitted, onnxruntime):
    cli("fit shop.csv -o out --ignore plan --ignore left --scale none --shape 3x4")
    cli("export out")
    cli("export out -o map.cod")
    rows = pl.read_csv("out/rows.csv")
    numbers = shop["age", "spend"].to_numpy().astype(np.float32)
    assert onnxruntime.InferenceSession("out/model.onnx").run(None, {"X": numbers})[0].tolist() == [*rows["cluster"]]
    assert table(cli("predict map.cod shop.csv").out)["unit"].equals(rows["unit"])
    assert "'plan'" in cli(f"export {fitted} -o map.onnx", fails=True).err


def test_text_stays_text(cli, shop):
    trap = "[red]\x1b]0;title\x07"
    shop.rename({"age": trap}).with_columns(pl.col("plan").replace({"gold": "=1+1\x1b[2J"})).write_csv("trap.csv")
    for result in (cli("fit trap.csv -o out"), cli("info out"), cli("predict out shop.csv", fails=True)):
        assert r"[red]\x1b]0;title\x07" in result.out + result.err
        assert not {"\x1b", "\x07"} & set(result.out + result.err)
    assert "'=1+1\x1b[2J" in pl.read_csv("out/rows.csv")["plan"]
    assert "'=1+1\x1b[2J" in pl.read_csv("out/clusters.csv")["plan"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit header.csv", "no rows"),
        ("fit constant.csv", "no usable column"),
        ("fit infinite.csv", "Row 2 of column 'b'"),
        ("fit shop.csv --shape big", "--shape"),
        ("fit shop.csv --metric taxi", "'taxi'"),
        ("fit shop.csv --clusters some", "--clusters"),
        ("fit shop.csv --shape 2x2 --clusters 9", "9"),
        ("fit shop.csv --ignore agee", "Did you mean 'age'"),
        ("fit shop.csv --algorithm online --learning-rate 2", "--learning-rate"),
        ("fit shop.csv --algorithm online --stream", "--no-stream"),
        ("fit shop.csv --init absent.csv", "--init"),
        ("fit shop.csv --init shop.csv", "init"),
        ("fit shop.csv --weight age", "--weight"),
        ("fit shop.csv --device abacus", "abacus"),
        ("fit shop.csv -o shop.csv", "not a folder"),
        ("predict shop.csv shop.csv", "not a kohonet model"),
        ("predict absent.kohonet shop.csv", "absent.kohonet"),
        ("predict {model} constant.csv -o new/rows.csv", "'age'"),
        ("predict {model} shop.csv -o rows.doc", ".csv"),
        ("report {model} shop.csv -o shop.csv --force", "both an input and the result"),
        ("report {model} shop.csv -o {model}/model.kohonet --force", "both an input and the result"),
        ("report {model} shop.csv -o .", "folder"),
        ("export {model} -o map.bin", ".onnx"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(cli, shop, fitted, snapshot, line, cause):
    for name, text in {"header": "a,b\n", "constant": "a,b\n1,x\n1,x\n", "infinite": "a,b\n1,2\n3,inf\n4,5\n"}.items():
        Path(f"{name}.csv").write_text(text)
    before = snapshot()
    result = cli(line.format(model=fitted), fails=True)
    (message,) = [line for line in result.err.splitlines() if "Compiling" not in line]
    assert message.startswith("Error: ")
    assert cause in message
    assert (result.out, snapshot()) == ("", before)


def test_nothing_is_replaced_without_force_and_that_is_checked_first(cli, shop, snapshot):
    Path("out").mkdir()
    Path("out/report.html").write_text("mine")
    before = snapshot()
    assert "--force" in cli("fit shop.csv -o out --ignore absent", fails=True).err
    assert snapshot() == before
    cli("fit shop.csv -o out --force")
    assert Path("out/report.html").stat().st_size > 1000
    assert "rows.csv is from an earlier run" in cli("fit shop.csv -o out --force --format parquet").err
