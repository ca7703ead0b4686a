import random

import pytest
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.fpm import FPGrowth
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from fim_spark import Apriori
from fim_spark.errors import InputError


@pytest.fixture(scope="module")
def numbers(spark):
    return Apriori(minCount=2, minConfidence=0.6).fit(
        spark.createDataFrame([([1, 2],), ([1, 2, 3],), ([3],)], "items array<int>")
    )


def predictions(model, spark, baskets, kind):
    frame = spark.createDataFrame([(basket,) for basket in baskets], f"items array<{kind}>")
    return [row.prediction for row in model.transform(frame).collect()]


def test_agrees_with_mllib(spark):
    draw = random.Random(1)
    rows = [(at, draw.sample("abcdefgh", draw.randint(0, 5))) for at in range(80)]
    frame = spark.createDataFrame(rows, "id int, items array<string>").coalesce(2)
    new = frame.union(spark.createDataFrame([(80, None), (81, ["a", "a", None, "z"])], frame.schema))
    ours, theirs = (
        miner(minSupport=0.05, minConfidence=0.45).fit(frame).transform(new) for miner in (Apriori, FPGrowth)
    )
    expected = {row.id: (row["items"], sorted(row.prediction)) for row in theirs.collect()}
    assert {row.id: (row["items"], row.prediction) for row in ours.collect()} == expected
    assert ours.dtypes == theirs.dtypes
    assert sum(len(found) for _, found in expected.values()) > 40


def test_a_pipeline_keeps_every_other_column_and_its_metadata(spark):
    rows = [(1.0, ["a", "b"], Vectors.sparse(3, {1: 2.0}), {"k": 1}), (2.0, ["a"], None, None)]
    frame = spark.createDataFrame(rows, ["x", "my.items", "v", "a map"]).withColumn("void", F.lit(None))
    assembler = VectorAssembler(inputCols=["x"], outputCol="features")
    miner = Apriori(itemsCol="my.items", minCount=1, minConfidence=0.5)
    before = assembler.transform(frame)
    after = Pipeline(stages=[assembler, miner]).fit(frame).transform(frame)
    assert after.schema.fields[:-1] == before.schema.fields
    assert after.collect() == [
        (*row, found) for row, found in zip(before.collect(), [[], ["b"]], strict=True)
    ]


@pytest.mark.parametrize("key", ["receipt", ["shop", "receipt"]])
def test_each_till_line_gets_its_baskets_prediction(spark, key):
    lines = [(None, 1, "a"), (None, 1, "b"), ("s", 2, "a"), ("s", 2, "a"), ("s", None, "c")]
    frame = spark.createDataFrame(lines, "shop string, receipt int, sku string")
    model = Apriori(basketCol=key, itemsCol="sku", minCount=1, minConfidence=0.5).fit(frame)
    expected = [(*line, ["b"] if line[1] == 2 else []) for line in lines]
    assert sorted(map(tuple, model.transform(frame).collect()), key=str) == sorted(expected, key=str)


def test_nested_items(spark):
    frame = spark.createDataFrame(
        [([(1, "x"), (2, "y")],), ([(1, "x")],)], "items array<struct<n:int,s:string>>"
    )
    model = Apriori(minCount=1, minConfidence=0.5).fit(frame)
    assert [row.prediction for row in model.transform(frame).collect()] == [[], [(2, "y")]]


def test_follows_the_rule_settings(spark, numbers):
    assert predictions(numbers, spark, [[1], [3]], "int") == [[2], []]
    assert predictions(numbers.where(minLift=2), spark, [[1], [3]], "int") == [[], []]


def test_items_of_another_type_match(spark, numbers, caplog):
    assert predictions(numbers, spark, [[1], [2**32 + 1]], "long") == [[2], []]
    assert predictions(numbers, spark, [["1", "milk"]], "string") == [[2]]
    text = Apriori(minCount=1).fit(spark.createDataFrame([(["1", "2b"],)], "items array<string>"))
    assert predictions(text, spark, [[1]], "int") == [["2b"]]


def test_items_that_cannot_match_are_refused(spark, numbers):
    with pytest.raises(InputError, match="are double, but the rules' are int"):
        predictions(numbers, spark, [[1.5]], "double")
    padded = Apriori(minCount=1).fit(spark.createDataFrame([(["007", "12"],)], "items array<string>"))
    with pytest.raises(InputError, match="'007'"):
        predictions(padded, spark, [[7]], "int")


def test_an_existing_prediction_column_is_refused(spark, numbers):
    with pytest.raises(InputError, match="already exists"):
        numbers.transform(spark.createDataFrame([([1], 0)], "items array<int>, prediction int"))
