import csv
import json
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from fim_spark import Apriori, AssociationModel, InputError

STORED = Path(__file__).parents[1] / "fixtures" / "format_1"
RUN_TIME = json.loads((STORED / "run.json").read_text())["finished_at"]
SALT, PIZZA, FORMULA = "Salt, fine", '12" pizza', "=SUM(A1)"


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def edited_copy(tmp_path, **changes):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    (copy / "run.json").write_text(json.dumps(json.loads((copy / "run.json").read_text()) | changes))
    return copy


def test_format_1_still_opens(spark):
    model = AssociationModel.load(STORED)
    found = {" ".join(row.items): row.freq for row in model.freqItemsets.collect()}
    assert found == {
        **{"007": 4, "7": 3, "=1+1": 3, "é\\": 2},
        **{"007 7": 3, "007 =1+1": 2, "7 =1+1": 2, "007 7 =1+1": 2},
    }
    assert model.associationRules.count() == 9
    assert model.labels["007"] == SALT


def test_a_newer_format_is_refused(spark, tmp_path):
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        AssociationModel.load(edited_copy(tmp_path, format_version=2))


def test_rules_as_csv_are_sorted_named_and_never_formulas(run_cli, tmp_path):
    assert run_cli("export", STORED, "--output", tmp_path / "rules.CSV").exit_code == 0
    assert [path.name for path in tmp_path.iterdir()] == ["rules.CSV"]
    rows = read_csv(tmp_path / "rules.CSV")
    order = [[float(row[name]) for name in ("lift", "confidence", "freq")] for row in rows]
    assert len(rows) == 9
    assert order == sorted(order, reverse=True)
    first = {name: json.loads(cell) for name, cell in rows[0].items() if cell.startswith("[")}
    assert first == {
        "antecedent": [SALT, FORMULA],
        "consequent": [PIZZA],
        "antecedent_codes": ["007", "=1+1"],
        "consequent_codes": ["7"],
    }
    assert {row["run_time"] for row in rows} == {RUN_TIME}
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]


def test_itemsets_as_json_lines(run_cli, tmp_path):
    (tmp_path / "sets.jsonl").write_text("previous")
    arguments = ("export", STORED, "--what", "itemsets", "--output", tmp_path / "sets.jsonl", "--json")
    assert run_cli(*arguments).exit_code == 2
    assert json.loads(run_cli(*arguments, "--overwrite").stdout)["run_time"] == RUN_TIME
    rows = [json.loads(line) for line in (tmp_path / "sets.jsonl").read_text().splitlines()]
    assert [row["freq"] for row in rows] == [4, 3, 3, 3, 2, 2, 2, 2]
    assert [rows[0]["items"], rows[-1]["items"]] == [[SALT], ["é\\"]]


def test_the_shortlist_keeps_its_order_and_no_rules_leave_a_header(spark, run_cli, tmp_path):
    baskets = [([1, 2],)] * 40 + [([3, 4],)] * 25 + [([5, 6],)] * 10
    model = Apriori(minCount=2).fit(spark.createDataFrame(baskets, "items array<int>"))
    model.save(tmp_path / "some")
    run_cli("export", tmp_path / "some", "--shortlist", "--top", 2, "-o", tmp_path / "some.csv")
    exported = [(row["rank"], json.loads(row["antecedent"])) for row in read_csv(tmp_path / "some.csv")]
    assert exported == [(str(row.rank), row.antecedent) for row in model.shortlist(2).collect()]
    assert len(exported) == 2
    model.setMinLift(1000).save(tmp_path / "none")
    assert run_cli("export", tmp_path / "none", "-o", tmp_path / "none.csv").exit_code == 0
    assert (tmp_path / "none.csv").read_text().strip().endswith("support,freq,run_time")


def test_a_table_gathers_each_run_once(spark, run_cli):
    export = ("export", STORED, "--table", "exported_rules")
    assert run_cli(*export).exit_code == 0
    assert "--append" in run_cli(*export).stderr
    assert "already" in run_cli(*export, "--append").stdout
    assert "differ" in run_cli(*export, "--append", "--what", "itemsets").stderr
    earlier = spark.table("exported_rules").selectExpr("*", "run_time - interval 1 day as earlier")
    earlier.drop("run_time").withColumnRenamed("earlier", "run_time").write.saveAsTable("rule_history")
    assert run_cli("export", STORED, "--table", "rule_history", "--append").exit_code == 0
    counts = spark.table("rule_history").groupBy("run_time").count().orderBy("run_time").collect()
    assert [row["count"] for row in counts] == [9, 9]
    assert counts[1].run_time.astimezone() == datetime.fromisoformat(RUN_TIME)
    assert run_cli("export", STORED, "--table", "rule_history", "--overwrite").exit_code == 0
    assert spark.table("rule_history").count() == 9


def test_a_strangers_table_is_left_alone(spark, run_cli):
    spark.range(3).write.saveAsTable("not_an_export")
    assert run_cli("export", STORED, "--table", "not_an_export", "--overwrite").exit_code == 2
    assert spark.table("not_an_export").count() == 3


def test_an_export_does_not_replace_its_results_own_file(run_cli, tmp_path):
    copy = edited_copy(tmp_path)
    assert "would delete" in run_cli("export", copy, "-o", copy / "run.json", "--overwrite").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "either --output"),
        ("-o rules.xlsx", ".jsonl"),
        ("-o rules.csv --append", "--table"),
        ("-o rules.csv --top 3", "--shortlist"),
        ("-o rules.csv --shortlist --what itemsets", "list of rules"),
    ],
)
def test_bad_flags_name_the_fix(run_cli, flags, message):
    outcome = run_cli("export", STORED, *flags.split())
    assert outcome.exit_code == 2
    assert message in outcome.stderr
