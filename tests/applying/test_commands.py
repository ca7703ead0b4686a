import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fim_spark.cli.main import run
from tests.brute_force import baskets_of

NAMES = {"a": "apples", "b": "bread", "c": "cheese", "z": "zest"}
LAYOUT = ["--basket-col", "receipt", "--item-col", "sku", "--label-col", "name"]
THRESHOLDS = ["--min-count", "2", "--min-confidence", "0.8"]


def till_lines(path, text):
    lines = [f"{key},{item},{NAMES[item]}" for key, basket in enumerate(baskets_of(text)) for item in basket]
    path.write_text("\n".join(["receipt,sku,name", *lines]))
    return path


@pytest.fixture(scope="module")
def week(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("week")
    lines = till_lines(folder / "lines.csv", "ab*4, a, b, c*4")
    where = ["--where", "receipt < 10"]
    assert run(["mine", str(lines), *LAYOUT, *THRESHOLDS, *where, "--output", str(folder / "result")]) == 0
    return folder


def test_recommend_reads_the_stored_layout_but_not_its_filter(run_cli, week, tmp_path):
    lines, out = till_lines(tmp_path / "new.csv", "c*10, az"), tmp_path / "out"
    outcome = run_cli("recommend", week / "result", lines, "--output", out)
    expected = {"receipt": "10", "rank": 1, "item": "b", "confidence": 0.8, "lift": 1.6, "antecedent": ["a"]}
    assert pq.read_table(out).to_pylist() == [expected]
    assert "--basket-col receipt --item-col sku" in outcome.stderr
    assert "for 1 of 11 baskets" in outcome.stdout
    assert "bread" in outcome.stdout


def test_recommend_takes_another_layout_and_stricter_rules(run_cli, week, tmp_path):
    pq.write_table(pa.table({"cart": [5], "items": [["b"]]}), tmp_path / "carts.parquet")
    command = "recommend", week / "result", tmp_path / "carts.parquet", "--layout", "baskets", "--json"
    assert json.loads(run_cli(*command, "--output", tmp_path / "out").stdout)["recommendations"] == 1
    assert pq.read_table(tmp_path / "out")["cart"].to_pylist() == [5]
    stricter = run_cli(*command, "--output", tmp_path / "out", "--overwrite", "--min-lift", 3)
    assert "--min-lift" in json.loads(stricter.stdout)["advice"]
    assert len(pq.read_table(tmp_path / "out")) == 0


def test_recommend_refuses_baskets_of_other_items(run_cli, week, tmp_path):
    flags = "--basket-col", "receipt", "--item-col", "name", "--output", tmp_path / "out"
    outcome = run_cli("recommend", week / "result", week / "lines.csv", *flags)
    assert outcome.exit_code == 2
    assert "'apples'" in outcome.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["recommend", "evaluate", "compare", "report"])
def test_a_mining_result_is_never_replaced(run_cli, week, command):
    arguments = {"compare": [week / "lines.csv"] * 2 + LAYOUT, "report": [week / "result"]}
    before = sorted((week / "result").rglob("*"))
    given = arguments.get(command, [week / "result", week / "lines.csv"])
    assert run_cli(command, *given, "--output", week / "result", "--overwrite").exit_code == 2
    assert sorted((week / "result").rglob("*")) == before


def test_evaluate(run_cli, week, tmp_path):
    lines = till_lines(tmp_path / "new.csv", "ab*2, a*3, z*4")
    outcome = run_cli("evaluate", week / "result", lines, "--output", tmp_path / "out")
    assert "Of 2 rules, 1 hold, 1 fail" in outcome.stdout
    assert "found it in 100.0%" in outcome.stdout
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert {row["antecedent"][0]: row["confidence"] for row in rows} == {"a": 0.4, "b": 1}
    assert json.loads((tmp_path / "out" / "_evaluate.json").read_text())["holds"] == 1


def test_compare(run_cli, week, tmp_path):
    after, out = till_lines(tmp_path / "new.csv", "ab, a*4, b*4, c"), tmp_path / "out"
    outcome = run_cli("compare", week / "lines.csv", after, *LAYOUT, *THRESHOLDS, "--output", out)
    assert "0 new, 2 gone" in outcome.stdout
    assert "apples bread 4 to 1 80.0% to 20.0% 1.60 to 0.40" in " ".join(outcome.stdout.split())
    assert pq.read_table(out)["after_freq"].to_pylist() == [1, 1]


def test_report(run_cli, week, tmp_path):
    command = "report", week / "result", "--output", tmp_path / "report.html"
    assert "the best 1 of 2 rules" in run_cli(*command, "--top", 1).stdout
    assert '"name": "apples"' in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "already exists" in run_cli(*command).stderr
