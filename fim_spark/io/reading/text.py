"""Text files as rows of sound text: decoded, checked, and with rows that span lines put together."""

import codecs
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from fim_spark.errors import InputError
from fim_spark.io.reading.dialect import Dialect, tidying
from fim_spark.io.reading.faults import explaining_errors, first_line, shown
from fim_spark.io.reading.listing import Listing
from fim_spark.io.reading.table import BLOCK, FILE, PLACE, ROW, placed
from fim_spark.settings.input import named

LINE = "_fim_line"
JAVA_CHARSETS = "spark.sql.legacy.javaCharsets"

_JAVA_NAMES = {
    "utf-8": "UTF-8",
    "iso8859-1": "ISO-8859-1",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "ascii": "US-ASCII",
    "cp932": "MS932",
    "cp949": "MS949",
    "mac-roman": "MacRoman",
}
_REPLACEMENT = "\ufffd"
_HEAD_LINES = 150
_BATCH_ROWS = 10_000


@dataclass(frozen=True)
class Head:
    """The first lines of a file."""

    uri: str
    encoding: str
    lines: list[str]

    @property
    def name(self) -> str:
        return shown(self.uri)


def read_heads(listing: Listing, encoding: str, notes: list[str]) -> Iterator[Head]:
    """The head of each file that is not empty. There is at least one."""
    empty = []
    for uri, data, is_whole in listing.heads():
        head = _decode_head(uri, data, is_whole, encoding)
        if is_whole and not "".join(head.lines).strip():
            empty.append(head.name)
        else:
            yield head
    if len(empty) == len(listing.uris):
        raise InputError(f"{listing.name} is empty.")
    if empty:
        notes.append(f"{len(empty):,} of the files hold nothing, such as {empty[0]}.")


def _decode_head(uri: str, data: bytes, is_whole: bool, encoding: str) -> Head:
    codec = codecs.lookup(encoding).name.removesuffix("-sig")
    if codec == "utf-16":  # Only a file's first line has the mark that tells the byte order.
        codec = "utf-16-be" if data.startswith((codecs.BOM_UTF16_BE, b"\0")) else "utf-16-le"
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data, is_whole).removeprefix("\ufeff")
    except UnicodeError:
        raise _bad_bytes(uri, encoding) from None
    is_utf8 = data.startswith(codecs.BOM_UTF8)
    is_utf16 = text.count("\0") > len(text) / 3
    if (
        (is_utf8 and codec != "utf-8")
        or is_utf16
        or (codec.startswith("utf-16") and b"\0" not in data and data)
    ):
        raise _bad_bytes(uri, encoding)
    lines = re.split(r"\r\n|\r|\n", text)
    return Head(uri, codec, (lines if is_whole else lines[:-1])[:_HEAD_LINES])


def _bad_bytes(uri: str, encoding: str) -> InputError:
    return InputError(
        f"{shown(uri)} has bytes that are not {encoding} text. Give its {named('encoding')}, "
        "such as windows-1252 (Excel in the West), utf-16, gbk or utf-8."
    )


def read_rows(listing: Listing, encoding: str, dialect: Dialect | None = None) -> DataFrame:
    """The files' rows as LINE, with their places.

    One quick scan comes first. It checks the bytes, and finds the files that need more than a plain read.
    """
    lines = _decoded(listing, encoding)
    survey = _survey(listing, lines, encoding, dialect)
    if survey.bad_file:
        raise _bad_bytes(survey.bad_file, encoding)
    if survey.is_untidy:
        rules = tidying(dialect and dialect.separator)
        lines = lines.withColumn(LINE, F.translate(LINE, "".join(rules), "".join(rules.values())))
    if not (awkward := {*survey.spanning, *survey.decomposed}):
        return lines
    is_awkward = F.col(FILE).isin(*awkward)
    mended = lines.where(is_awkward)
    if survey.spanning:
        mended = mended.repartition(len(awkward), FILE).sortWithinPartitions(*PLACE)
    mended = mended.mapInArrow(partial(_mend, dialect=dialect if survey.spanning else None), lines.schema)
    return mended if len(awkward) == len(listing.uris) else lines.where(~is_awkward).union(mended)


def _decoded(listing: Listing, encoding: str) -> DataFrame:
    charset = _JAVA_NAMES.get(encoding, encoding)
    if encoding == "utf-8":
        return placed(listing.text(), F.col("value").alias(LINE))
    line = F.decode(F.col("value").cast("binary"), charset)
    if encoding.startswith(("utf-16", "utf-32")):
        return placed(listing.text("\n", charset), F.regexp_replace(line, r"\r\z", "").alias(LINE))
    return placed(listing.text(), line.alias(LINE))


def _survey(listing: Listing, lines: DataFrame, encoding: str, dialect: Dialect | None) -> Row:
    line, file = F.col(LINE), F.col(FILE)
    separator = dialect and dialect.separator
    is_bad = line.rlike(_REPLACEMENT)
    if (
        encoding == "utf-8"
    ):  # A pattern sees bad bytes as U+FFFD, but the file may really hold that character.
        is_bad &= F.regexp_replace(line, _REPLACEMENT, _REPLACEMENT) != line
    spans = line.contains('"') & line.rlike(dialect.unclosed) if dialect else F.lit(False)
    usual = (r"\t" if separator == "\t" else "") + (r" !#-~" if dialect else r" -~")
    findings = lines.where(~line.rlike(f"^[{usual}]*+\\z")).agg(
        F.min(F.when(is_bad, file)).alias("bad_file"),
        F.max(line.rlike(f"[{''.join(tidying(separator))}]")).alias("is_untidy"),
        _files_where(spans).alias("spanning"),
        _files_where(line.rlike("[\u0300-\u036f\u1160-\u11ff\u3099\u309a]")).alias("decomposed"),
    )
    try:
        with explaining_errors():
            return findings.collect()[0]
    except Exception as error:
        if "MALFORMED_CHARACTER_CODING" in str(error):
            raise _bad_bytes(_undecodable_file(listing, encoding), encoding) from None
        if "CHARSET" in str(error) or "UnsupportedEncoding" in str(error):
            raise _unknown_charset(listing, encoding, error) from None
        raise


def _files_where(condition: Column) -> Column:
    return F.collect_set(F.when(condition, F.col(FILE)))


def _undecodable_file(listing: Listing, encoding: str) -> str:
    """Spark 4 refuses bad bytes without naming their file, so we halve the list until one is left."""
    uris = listing.uris
    while len(uris) > 1:
        half = uris[: len(uris) // 2]
        try:
            _decoded(listing.only(half), encoding).agg(F.max(F.length(LINE))).collect()
            uris = uris[len(half) :]
        except Exception as error:
            if "MALFORMED_CHARACTER_CODING" not in str(error):
                raise
            uris = half
    return uris[0]


def _unknown_charset(listing: Listing, encoding: str, error: Exception) -> InputError:
    if "CHARSET" in str(error) and listing.spark.conf.get(JAVA_CHARSETS, "false") != "true":
        return InputError(
            f"To read {encoding} text, this Spark session needs a setting: "
            f'spark.conf.set("{JAVA_CHARSETS}", "true").'
        )
    return InputError(f"Java cannot decode {named('encoding')} {encoding}: {first_line(error)}")


def _mend(batches: Iterator[pa.RecordBatch], dialect: Dialect | None) -> Iterator[pa.RecordBatch]:
    """Compose accents and, given a dialect, join the lines of each row. Spark SQL can do neither."""
    schema = pa.schema([(LINE, pa.string()), (FILE, pa.string()), (BLOCK, pa.int64()), (ROW, pa.int64())])
    lines = (line for batch in batches for line in zip(*batch.to_pydict().values(), strict=True))
    rows = (row for _, of_file in groupby(lines, itemgetter(1)) for row in _mend_file(of_file, dialect))
    while some := list(islice(rows, _BATCH_ROWS)):
        yield pa.RecordBatch.from_arrays(list(zip(*some, strict=True)), schema=schema)


def _mend_file(lines: Iterator[tuple[Any, ...]], dialect: Dialect | None) -> Iterator[tuple[Any, ...]]:
    places: list[tuple[Any, ...]] = []

    def texts() -> Iterator[str]:
        for line in lines:
            places.append(line[1:])
            yield unicodedata.normalize("NFC", line[0])

    for row in dialect.join_lines(texts()) if dialect else texts():
        yield row, *places[0]
        places.clear()
