"""CSV's grammar, as patterns that Python applies to a file's start and Spark to the whole file.

Spark's own CSV reader is not used: it binds columns by position, cuts ragged rows, cannot skip a title,
and notices a broken row only if it parses every column.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import Column
from pyspark.sql import functions as F

SEPARATORS = ",;\t|"
_MOST_LINES_IN_A_ROW = 1000


@dataclass(frozen=True)
class Dialect:
    separator: str
    backslash_escapes: bool = False

    @cached_property
    def _escaped(self) -> str:
        return "\\" + self.separator

    @cached_property
    def _pad(self) -> str:
        return "" if self.separator == " " else " *+"

    @cached_property
    def _inside_quotes(self) -> str:
        return r'(?:[^"\\]++|\\[\s\S]|"")*+' if self.backslash_escapes else '(?:[^"]++|"")*+'

    @cached_property
    def _cell(self) -> str:
        """One cell and the separator after it. Group 1 is quoted text, and group 2 is bare text."""
        end = self._escaped
        # Bare text may hold quotes, as in 5" nail. It may start with them if they close, as in "Big" mug.
        bare = rf'(?:[^"{end}]|"[^"{end}\\\n]++"(?=[^"{end}]))[^{end}\n]*+|'
        return f'{self._pad}(?:"({self._inside_quotes})"{self._pad}|({bare})){end}'

    @cached_property
    def unclosed(self) -> str:
        """Matches a line that ends inside quotes."""
        return f'^(?:{self._cell})*+{self._pad}"{self._inside_quotes}$'

    def join_lines(self, lines: Iterable[str]) -> Iterator[str]:
        """Rows from lines. A quote that never closes yields a row that `split` refuses."""
        is_unclosed = re.compile(self.unclosed).match
        row: list[str] = []
        for line in lines:
            # A line that starts inside quotes reads as if it had opened them itself.
            is_open = bool(is_unclosed('"' + line if row else line)) if '"' in line else bool(row)
            row.append(line)
            if not is_open or len(row) > _MOST_LINES_IN_A_ROW:
                yield "\n".join(row)
                row = []
        if row:
            yield "\n".join(row)

    def split(self, row: str) -> list[str] | None:
        """A row's cells without the spaces around them, or None if its quotes are broken."""
        if '"' not in row:
            return [cell.strip(" ") for cell in row.split(self.separator)]
        text, cells, at = row + self.separator, [], 0
        cell_at = re.compile(self._cell).match
        while match := cell_at(text, at):
            cell = (match[1] or match[2] or "").replace('""', '"')
            cells.append((re.sub(r'\\(["\\])', r"\1", cell) if self.backslash_escapes else cell).strip(" "))
            at = match.end()
        return cells if at == len(text) else None

    def split_column(self, row: Column) -> Column:
        """`split` for Spark. Cells keep their spaces, and one more follows: empty, unless the row is broken."""
        # Each cell that fits the grammar is rewritten to end in NUL, which `tidy` has removed from the text.
        marked = F.regexp_replace(F.concat(row, F.lit(self.separator)), r"\G" + self._cell, "$1$2\0")
        marked = F.replace(marked, F.lit('""'), F.lit('"'))
        if self.backslash_escapes:
            marked = F.regexp_replace(marked, r'\\(["\\])', "$1")
        plain = F.split(F.concat(row, F.lit(self.separator)), self._escaped)
        return F.when(row.contains('"'), F.split(marked, "\0")).otherwise(plain)


def tidying(separator: str | None) -> dict[str, str]:
    """Characters that nobody can see in a cell, each with what it is read as."""
    spaces = "\xa0\u2007\u202f" + ("" if separator == "\t" else "\t")
    return dict.fromkeys(spaces, " ") | dict.fromkeys("\0\x1a\u200b\ufeff", "")


def tidy(text: str, separator: str | None) -> str:
    for character, replacement in tidying(separator).items():
        text = text.replace(character, replacement)
    return unicodedata.normalize("NFC", text)
