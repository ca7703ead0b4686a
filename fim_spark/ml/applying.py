"""The model's methods that put its rules to work on baskets."""

from pyspark.sql import DataFrame


class Applying:
    def _transform(self, dataset: DataFrame) -> DataFrame:
        raise NotImplementedError
