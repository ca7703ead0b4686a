"""Baskets that rules are applied to, whose items may be of another type than the model's."""

import logging
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, IntegralType, LongType, StringType

from fim_spark.engine.caching import CachedBaskets
from fim_spark.engine.catalogue import Catalogue
from fim_spark.engine.item_type import ItemType
from fim_spark.engine.values import places_in
from fim_spark.errors import InputError

log = logging.getLogger("fim_spark")


def conformed(frame: DataFrame, catalogue: Catalogue) -> DataFrame:
    """With its column `item` or `items` in the catalogue's type. An item that does not fit becomes null."""
    name = "items" if "items" in frame.columns else "item"
    kind = frame.schema[name].dataType
    theirs, ours = getattr(kind, "elementType", kind), catalogue.type.spark
    if theirs.simpleString() == ours.simpleString():
        return frame
    if not len(catalogue.values):
        return frame.withColumn(
            name, F.expr("array()" if name == "items" else "null").cast(_like(name, ours))
        )
    _check_comparable(theirs, catalogue)
    cast = f"try_cast(item as {ours.simpleString()})"
    return frame.withColumn(name, F.expr(f"transform(items, item -> {cast})" if name == "items" else cast))


def whole_baskets(frame: DataFrame) -> DataFrame:
    """Till lines as `basket` and `items`."""
    return frame.where("basket is not null").groupBy("basket").agg(F.collect_list("item").alias("items"))


def known_share(catalogue: Catalogue, cached: CachedBaskets) -> float:
    """The share of the items bought that the catalogue has. If it is 0, the input is surely the wrong one."""
    known = int(cached.items.counts[places_in(catalogue.values, cached.items.values) >= 0].sum())
    if not known and len(catalogue.values) and cached.total:
        ours, theirs = catalogue.values[-3:].to_pylist(), cached.items.values[:3].to_pylist()
        raise InputError(
            f"None of these baskets' items is among the result's, such as {ours}. "
            f"{f'They have items such as {theirs}. ' if theirs else ''}Check the item column, and that "
            "items are spelled as they were when mined."
        )
    return known / max(1, int(cached.items.counts.sum()))


def shared_catalogue(first: Catalogue, second: Catalogue) -> Catalogue:
    """The items of both, sorted: as text if only one has text, and as long if their widths differ."""
    kind = first.type
    if first.type.spark.simpleString() != second.type.spark.simpleString():
        text, other = sorted((first, second), key=lambda one: not isinstance(one.type.spark, StringType))
        _check_comparable(other.type.spark, text)
        kind = text.type if isinstance(text.type.spark, StringType) else ItemType(LongType())
    values = [one.values.cast(kind.arrow) for one in (first, second)]
    labels: dict[Any, str] = {}
    for one, cast in zip((first, second), values, strict=True):
        items = zip(one.values.to_pylist(), cast.to_pylist(), strict=True) if one.labels else ()
        labels |= {new: one.labels[old] for old, new in items if old in one.labels}
    return Catalogue(kind, pa.concat_arrays(values).unique().sort(), labels)


def _like(name: str, item: DataType) -> DataType:
    return ArrayType(item) if name == "items" else item


def _check_comparable(theirs: DataType, catalogue: Catalogue) -> None:
    ours = catalogue.type.spark
    clash = f"These baskets' items are {theirs.simpleString()}, but the rules' are {ours.simpleString()}"
    if not all(isinstance(kind, IntegralType | StringType) for kind in (theirs, ours)):
        raise InputError(f"{clash}. Cast them to {ours.simpleString()}.")
    if isinstance(theirs, StringType):
        log.warning("%s. Those that are not whole numbers match no rule.", clash)
    elif isinstance(ours, StringType) and len(catalogue.values):
        padded = catalogue.values.filter(pc.match_substring_regex(catalogue.values, r"^(0\d+|\d+\.0+)$"))
        if len(padded) or not pc.any(pc.match_substring_regex(catalogue.values, r"^-?\d+$")).as_py():
            example = (padded if len(padded) else catalogue.values)[0].as_py()
            raise InputError(
                f"{clash}, such as {example!r}, which no number matches. Give the items as text, spelled as "
                "they were when mined."
            )
