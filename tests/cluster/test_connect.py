"""The Python API against a Spark Connect server on loopback."""

import sys

import pytest
from pyspark.ml.linalg import Vectors
from pyspark.sql import SparkSession

from fim_spark import GRBPSO, Apriori, AssociationModel, InputError
from tests.cluster.harness import QUICK_JAVA, SPARK_HOME, free_port, running

pytestmark = pytest.mark.connect

BASKETS = ["134", "235", "1235", "25"]
FREQUENT = {"1": 2, "2": 3, "3": 3, "5": 3, "13": 2, "23": 2, "25": 3, "35": 2, "235": 2}
CERTAIN = {("1", "3"), ("2", "5"), ("5", "2"), ("23", "5"), ("35", "2")}


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    port = free_port()
    settings = {
        "spark.master": "local[2]",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
    }
    command = [SPARK_HOME / "bin/spark-submit", *(f"--conf={key}={value}" for key, value in settings.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    with running(command, tmp_path_factory.mktemp("connect"), PYSPARK_PYTHON=sys.executable) as server:
        server.wait_for_log("Spark Connect server started")
        session = SparkSession.builder.remote(f"sc://127.0.0.1:{port}").getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="module")
def baskets(remote):
    return remote.createDataFrame([(list(basket),) for basket in BASKETS], "items array<string>")


@pytest.fixture(scope="module")
def model(baskets):
    return Apriori(minSupport=0.5, minConfidence=1).fit(baskets)


def itemsets(model):
    return {"".join(row.items): row.freq for row in model.freqItemsets.collect()}


def rules(model):
    return {("".join(row.antecedent), "".join(row.consequent)) for row in model.associationRules.collect()}


def test_fit_and_rules(model):
    assert itemsets(model) == FREQUENT
    assert rules(model) == CERTAIN


def test_the_swarm_fits(baskets):
    assert itemsets(GRBPSO(minSupport=0.5, iterations=3).fit(baskets)) == FREQUENT


def test_transform_keeps_other_columns(remote, model):
    rows = [(["1", "2"], Vectors.dense([1.0, 2.0]))]
    (row,) = model.transform(remote.createDataFrame(rows, ["items", "features"])).collect()
    assert sorted(row.prediction) == ["3", "5"]
    assert row.features == rows[0][1]


def test_recommend(remote, model):
    found = model.recommend(remote.createDataFrame([(["1"],)], "items array<string>")).collect()
    assert [row.item for row in found] == ["3"]


def test_save_and_load_but_no_overwrite(model, tmp_path):
    path = str(tmp_path / "model")
    model.save(path)
    with pytest.raises(InputError, match="Spark Connect, which can neither rename"):
        model.write().overwrite().save(path)
    loaded = AssociationModel.load(path)
    assert (itemsets(loaded), rules(loaded)) == (FREQUENT, CERTAIN)
    with pytest.raises(InputError, match="does not exist"):
        AssociationModel.load(str(tmp_path / "absent"))
