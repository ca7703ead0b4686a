"""The model's methods that put its rules to work on baskets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType

from fim_spark.engine import jobs, matching
from fim_spark.errors import InputError
from fim_spark.ml.frames import column, engine_frame
from fim_spark.ml.new_baskets import conformed, whole_baskets
from fim_spark.settings.columns import TransformSettings

if TYPE_CHECKING:
    from fim_spark.ml.model import AssociationModel


class Applying:
    @property
    def _model(self) -> "AssociationModel":
        return cast("AssociationModel", self)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        """Add the sorted consequents, less the basket's own items, of the rules that the basket meets."""
        names, catalogue = TransformSettings.pick(self._model._chosen()), self._model._result.catalogue
        frame = engine_frame(dataset, names)
        if names.prediction_col in dataset.columns:
            raise InputError(
                f"predictionCol: column {names.prediction_col!r} already exists. Set another name."
            )
        if not names.basket_cols:
            baskets = conformed(_with_items(dataset, names), catalogue)
            predicted = matching.predict(baskets, self._matcher(), catalogue.type)
            return predicted.toDF(*dataset.columns, names.prediction_col)
        baskets = whole_baskets(conformed(frame, catalogue))
        predicted = matching.predict(baskets, self._matcher(), catalogue.type).toDF("_fim_key", "_fim_items")
        nothing = F.array().cast(ArrayType(catalogue.type.spark))
        joined = dataset.join(predicted, _basket_key(dataset, names) == F.col("_fim_key"), "left")
        filled = joined.withColumn(names.prediction_col, F.coalesce("_fim_items", nothing))
        return filled.drop("_fim_key", "_fim_items")

    def _matcher(self, measures: Sequence[str] = ()) -> jobs.Shared:
        model = self._model
        query = model._checked_query()
        return model._remember(
            "matcher",
            (query.settings, measures),
            lambda: matching.share_matcher(model._spark, query, model._result.catalogue, measures),
        )


def _with_items(dataset: DataFrame, names: TransformSettings) -> DataFrame:
    """Every column under a plain name, which Arrow needs, and then `items`."""
    items = column(dataset, names.items_col, "itemsCol")
    if dataset.select(items).schema[0].dataType.simpleString() == "array<void>":
        items = items.cast("array<string>")
    return dataset.select("*", items).toDF(*(f"c{place}" for place in range(len(dataset.columns))), "items")


def _basket_key(dataset: DataFrame, names: TransformSettings) -> Column:
    keys = [column(dataset, name, "basketCol").alias(f"key{at}") for at, name in enumerate(names.basket_cols)]
    return keys[0] if len(keys) == 1 else F.struct(*keys)
