"""The estimators' settings for DataFrames. The command line has the input settings in their place."""

from dataclasses import dataclass
from typing import Any

from fim_spark.settings.base import Settings, camel_case, setting


@dataclass(frozen=True)
class TransformSettings(Settings):
    items_col: str = setting("items", "The column of baskets, or of one item if basketCol is set.")
    basket_col: Any = setting(None, "The column or columns that identify a till line's basket.")
    prediction_col: str = setting("prediction", "The column that transform adds.")

    spell = staticmethod(camel_case)

    @property
    def basket_cols(self) -> list[str]:
        return [self.basket_col] if isinstance(self.basket_col, str) else list(self.basket_col or ())


@dataclass(frozen=True)
class FitSettings(Settings):
    customer_col: str | None = setting(None, "The column of customers, to count those behind each rule.")
    stratify_col: str | None = setting(None, "A column, such as the store, within which lift is adjusted.")
    num_partitions: int | None = setting(None, "Partitions for the baskets. The input's by default.", low=1)

    spell = staticmethod(camel_case)
