"""The estimator and the command, on Spark."""

import json
import random
from fractions import Fraction

import pytest
from pyspark.ml import Pipeline, PipelineModel

from fim_spark import GRBPSO, Apriori, AssociationModel, InputError


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(1)
    return [[item for item in "abcdefghijkl" if rng.random() < 0.6] for _ in range(80)]


@pytest.fixture(scope="module")
def baskets(spark, rows):
    return spark.createDataFrame([(row,) for row in rows], "items array<string>")


def listed(model):
    return {tuple(row["items"]): row.freq for row in model.freqItemsets.collect()}


def count(rows, items):
    return sum(set(items) <= set(row) for row in rows)


def test_counts_and_rules_are_exact_on_any_partitioning(baskets, rows):
    swarm = GRBPSO(minCount=6, minConfidence=0.5, particles=8, iterations=3)
    model = swarm.fit(baskets)
    found, rules = listed(model), model.associationRules.collect()
    assert isinstance(model, AssociationModel)
    assert max(map(len, found)) > 3
    assert found == {items: count(rows, items) for items in found}
    assert rules
    for rule in rules:
        confidence = Fraction(count(rows, rule.antecedent + rule.consequent), count(rows, rule.antecedent))
        assert rule.confidence == pytest.approx(confidence)
        assert rule.lift == pytest.approx(confidence * len(rows) / count(rows, rule.consequent))
    assert listed(swarm.fit(baskets.repartition(3), {swarm.numPartitions: 3})) == found


@pytest.mark.parametrize(
    "asked",
    [
        {"minCount": 14, "itemsets": "maximal"},
        {"topK": 20, "minLength": 2},
        {"minCount": 14, "mustContain": ["c"]},
    ],
    ids=str,
)
def test_it_agrees_with_apriori_where_the_space_is_small(baskets, asked):
    assert listed(GRBPSO(**asked).fit(baskets)) == listed(Apriori(**asked).fit(baskets)) != {}


def test_a_saved_pipeline_keeps_the_swarms_parameters(baskets, tmp_path):
    swarm = GRBPSO(minCount=10, minConfidence=0.5, variant="paper", iterations=2, c1=1.5).setSeed(7)
    Pipeline(stages=[swarm]).save(str(tmp_path / "pipeline"))
    pipeline = Pipeline.load(str(tmp_path / "pipeline"))
    [loaded] = pipeline.getStages()
    assert (type(loaded), loaded.getVariant(), loaded.getC1(), loaded.getSeed()) == (GRBPSO, "paper", 1.5, 7)
    fitted = pipeline.fit(baskets)
    fitted.save(str(tmp_path / "model"))
    reloaded = PipelineModel.load(str(tmp_path / "model"))
    assert listed(reloaded.stages[0]) == listed(fitted.stages[0])
    assert any(row.prediction for row in reloaded.transform(baskets).collect())


def test_bad_parameters_are_named_together(baskets):
    with pytest.raises(InputError, match=r"(?s)--particles.*--variant"):
        GRBPSO(particles=0, variant="best").fit(baskets)


def test_the_command_says_that_the_list_may_be_incomplete(run_cli, rows, tmp_path):
    data = tmp_path / "baskets.dat"
    data.write_text("".join(" ".join(str(ord(item)) for item in row) + "\n" for row in rows))
    flags = ["--algorithm", "grbpso", "--variant", "bpso", "--iterations", 2, "--particles", 50]
    outcome = run_cli("mine", data, "--min-count", 10, "--output", tmp_path / "out", *flags)
    assert outcome.exit_code == 0, outcome.stderr
    assert "incomplete" in outcome.stdout
    assert "bpso." in outcome.stdout
    run = json.loads((tmp_path / "out" / "run.json").read_text())
    assert (run["complete"], run["settings"]["variant"]) == (False, "bpso")
    assert [record["iteration"] for record in run["iterations"]] == [1, 2]
    assert 0 < run["iterations"][0]["itemsets_found"] <= run["iterations"][0]["masks_counted"] <= 50
