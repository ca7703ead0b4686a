"""`fim-spark mine` and `fim-spark rules`."""

import json
import re
import shlex

import pyarrow.parquet as pq
import pytest

from tests.brute_force import baskets_of

SHOP = baskets_of("12*30, 123*10, 1*10, 3*40, 45*12, 5*20")


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.dat").write_text("".join(" ".join(basket) + "\n" for basket in SHOP))
    return tmp_path / "shop.dat"


@pytest.fixture
def mine(run_cli, shop, tmp_path):
    return lambda *flags: run_cli("mine", shop, "--output", tmp_path / "out", *flags)


def test_the_result_folder_and_the_summary(mine, tmp_path):
    outcome = mine("--min-support", 0.05)
    run = json.loads((tmp_path / "out/run.json").read_text())
    assert (run["format_version"], run["baskets"], run["min_count"], run["complete"]) == (1, 122, 7, True)
    assert run["settings"]["min_confidence"] == 0.1
    assert all({"levels", "candidates", "seconds"} <= one.keys() for one in run["passes"])
    stored = pq.read_table(tmp_path / "out/rules").to_pylist()
    (rule,) = [row for row in stored if (row["antecedent"], row["consequent"]) == (["1"], ["2"])]
    assert (rule["freq"], rule["antecedent_freq"], rule["consequent_freq"]) == (40, 50, 40)
    assert f"Found 10 frequent itemsets and {len(stored)} rules" in outcome.stdout
    assert re.search(r"2 +1 +100\.0%", outcome.stdout)
    assert "INFO Pass 2: pairs" in outcome.stderr

    assert "--overwrite" in mine("--min-count", 30).stderr
    assert json.loads(mine("--min-count", 30, "--overwrite", "--no-rules", "--json").stdout)["rules"] is None
    assert not (tmp_path / "out/rules").exists()


def test_rules_that_chance_explains_are_not_called_strong(mine, shop):
    shop.write_text("1 2\n1 2\n1\n2\n3\n")
    shown = mine("--min-count", 2).stdout
    assert "No rule is clearly commoner" in shown
    assert "The highest lifts" in shown


@pytest.mark.parametrize("flags", ["--min-support 0.9", "--min-count 45", "--min-lift 9 --min-count 5"])
def test_when_nothing_passes_the_advice_works(mine, flags):
    first = mine(*flags.split())
    assert first.exit_code == 0
    flag, value = re.search(r"Try (--[a-z-]+) ([\d.]+)\.", first.stdout).groups()
    assert flag == flags.split()[0]
    assert json.loads(mine(*flags.split(), flag, value, "--overwrite", "--json").stdout)["rules"] > 0


@pytest.mark.parametrize(
    ("flags", "exit_code", "message"),
    [
        ("--min-support 3", 2, "--min-count"),
        ("absent.dat", 2, "absent.dat does not exist"),
        ("--particles 9", 2, "--algorithm grbpso"),
        ("--consequent 44", 2, "nearest are '4'"),
        ("--min-baskets 500", 2, "at least 500"),
        ("--min-count 1 --max-itemsets 3", 3, "Too many itemsets"),
        ("--min-count 1 --max-rules 3", 3, "Too many rules"),
    ],
)
def test_a_refusal_writes_nothing(mine, shop, flags, exit_code, message):
    outcome = mine(*flags.split())
    assert outcome.exit_code == exit_code
    assert message in outcome.stderr
    assert list(shop.parent.iterdir()) == [shop]


def test_rules_tighten_and_loosen_without_the_baskets(mine, run_cli, shop, tmp_path):
    mine("--min-count", 12, "--min-confidence", 0.9)
    moved = shop.rename(tmp_path / "moved.dat")

    def shown(*flags):
        found = json.loads(run_cli("rules", tmp_path / "out", "--json", *flags).stdout)["shown"]
        return [rule["antecedent"][0] + rule["consequent"][0] for rule in found]

    assert shown() == ["45", "21"]
    assert shown("--min-lift", 3) == ["45"]
    assert shown("--min-confidence", 0.5, "--sort-by", "p_value", "--top", 2) == ["21", "12"]
    assert shown("--shortlist", "--min-confidence", 0) == ["21", "45"]

    refusal = run_cli("rules", tmp_path / "out", "--min-count", 10)
    assert refusal.exit_code == 2
    moved.rename(shop)
    _, *command, _ = shlex.split(refusal.stderr.splitlines()[-1])
    assert json.loads(run_cli(*command, tmp_path / "again", "--json").stdout)["min_count"] == 10
