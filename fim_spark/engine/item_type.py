"""The Spark type of items. Arrow cannot index nested values, so those travel as JSON text."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

_FLAT = (
    T.NumericType,
    T.StringType,
    T.BinaryType,
    T.BooleanType,
    T.DateType,
    T.TimestampType,
    T.TimestampNTZType,
)
_JSON = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


@dataclass(frozen=True)
class ItemType:
    spark: T.DataType

    @property
    def is_flat(self) -> bool:
        return isinstance(self.spark, _FLAT)

    @property
    def carried(self) -> T.DataType:
        """The type in which items cross to Python."""
        return self.spark if self.is_flat else T.StringType()

    @property
    def arrow(self) -> pa.DataType:
        # Spark 4 asks for a zone, and Spark 3.5 takes none.
        is_moment = isinstance(self.spark, T.TimestampType)
        return pa.timestamp("us", "UTC") if is_moment else to_arrow_type(self.carried)

    def encode(self, item: Column) -> Column:
        return item if self.is_flat else F.when(item.isNotNull(), F.to_json(F.array(item), _JSON))

    def encode_all(self, items: Column) -> Column:
        return items if self.is_flat else F.transform(items, lambda item: self.encode(item))

    def decode(self, item: Column) -> Column:
        return item if self.is_flat else F.from_json(item, T.ArrayType(self.spark), _JSON)[0]

    def decode_all(self, items: Column) -> Column:
        return items if self.is_flat else F.array_sort(F.transform(items, lambda item: self.decode(item)))
