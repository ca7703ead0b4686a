"""The user's Spark SQL filter, over columns that the frame knows by other names."""

import re

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType

from fim_spark.errors import InputError
from fim_spark.io.reading.faults import first_line, quoted
from fim_spark.io.reading.numbers import number
from fim_spark.io.reading.table import FATE, Field, Table, backticked, find_column
from fim_spark.settings.input import named

PASSES = "_fim_passes"

_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NAME = re.compile(rf"{_TEXT}|`((?:[^`]|``)+)`|(?<![\w.])([^\W\d]\w*+)(?!\s*[('])")
_COMPARISON = r"(?:[<>!=]=?|<>|<=>)"
_NUMBER_FOLLOWS = re.compile(
    rf"\s*(?:[*/]|(?:{_COMPARISON}|[+-]|(?:NOT\s+)?(?:BETWEEN\b|IN\s*\())\s*[+-]?\.?\d)", re.IGNORECASE
)
_NUMBER_PRECEDES = re.compile(rf"(?:[*/]|(?<![\w`])\d[\d.]*\s*(?:{_COMPARISON}|[+-]))\s*$")


def with_verdict(table: Table, where: str) -> DataFrame:
    """The table's frame with the column PASSES.

    Text that is compared with a number is read as numbers first. Left to itself, Spark 3.5 would cut
    '0.5' to 0 in `price > 0`, and Spark 4 would fail on it.
    """
    columns: dict[str, Column] = {}
    is_data = F.col(FATE).isNull()

    def rename(match: re.Match[str]) -> str:
        typed = match[2] or (match[1] or "").replace("``", "`")
        if not typed or (name := find_column(table.fields, typed)) is None:
            return match[0]
        field = table.fields[name]
        is_number = _NUMBER_FOLLOWS.match(where, match.end()) or _NUMBER_PRECEDES.search(
            where, 0, match.start()
        )
        if field.is_text and is_number:
            columns[alias := f"number({name})"] = F.when(is_data, number(field, name))
            return backticked(alias)
        # The word may also be SQL's own, such as DAY or END, so it stays as typed.
        columns[alias := next((one for one in columns if one.lower() == typed.lower()), typed)] = _plain(
            field
        )
        return match[0]

    condition = _NAME.sub(rename, where)
    try:
        frame = table.frame.withColumns(columns) if columns else table.frame
        frame = frame.select(*table.frame.columns, F.when(is_data, F.expr(condition)).alias(PASSES))
        kind = frame.schema[PASSES].dataType
    except PySparkException as error:
        cause = re.sub(r"\s*Did you mean.*", "", first_line(error))
        raise InputError(
            f"{named('where')} {where!r} does not work: {cause}\nThe columns are {quoted(table.fields, most=60)}. "
            "Put text in 'quotes', and a column whose name has spaces in `backticks`."
        ) from None
    if not isinstance(kind, BooleanType):
        raise InputError(
            f"{named('where')} {where!r} must be true or false for each row, as in \"store = 'A'\"."
        )
    return frame


def _plain(field: Field) -> Column:
    return F.col(field.stored) if field.stored else field.value
