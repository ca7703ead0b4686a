"""What the input looks like, and which part of it to read."""

from collections.abc import Iterator
from dataclasses import dataclass

from fim_spark.settings.base import Settings, flag, setting

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_LINE_FEEDS = (b"\n", b"\n\0", b"\0\n")  # Spark splits a file into lines before it is decoded.


def named(name: str) -> str:
    """An input setting as a message names it: the keyword of `read_baskets`, and the flag."""
    return f"{name} ({flag(name)})"


@dataclass(frozen=True)
class InputSettings(Settings):
    layout: str | None = setting(
        None,
        "What a row is: a till line, a basket, 0/1 columns, or cells that become column=value items.",
        choices=("lines", "baskets", "onehot", "table"),
    )
    format: str | None = setting(
        None,
        "The files' format, where their extension does not tell it.",
        choices=("csv", "tsv", "fimi", "spmf", "jsonl", "parquet", "orc"),
    )
    table: str | None = setting(None, "Read this catalog table, and no files.", metavar="NAME")
    basket_col: tuple[str, ...] = setting(
        (), "The column that identifies a basket. Repeat it for a key of several columns.", metavar="COL"
    )
    item_col: tuple[str, ...] = setting(
        (), "The column of items. Repeat it to join several columns into one name.", metavar="COL"
    )
    quantity_col: str | None = setting(None, "Keep only lines where this column is above 0.", metavar="COL")
    label_col: str | None = setting(
        None, "Show each item by its commonest name in this column.", metavar="COL"
    )
    products: str | None = setting(None, "A product table to join to the till lines.", metavar="FILE")
    product_key: str | None = setting(
        None, "The column that the lines and the products share.", metavar="COL"
    )
    customer_col: str | None = setting(None, "The column of customers, to count them by rule.", metavar="COL")
    stratify_col: str | None = setting(
        None, "Adjust lift within each value of this column, such as the store.", metavar="COL"
    )
    across: str | None = setting(
        None, "Keep only rules whose sides differ in this column of the product table.", metavar="COL"
    )
    where: str | None = setting(None, "Keep only rows that pass this Spark SQL filter.", metavar="SQL")
    exclude_item: tuple[str, ...] = setting((), "Leave out this item, such as a bag.", metavar="ITEM")
    max_basket_size: int | None = setting(None, "Leave out baskets with more items than this.", low=1)
    min_baskets: int = setting(1, "Fail if the input has fewer baskets than this.", low=0)
    ignore_case: bool = setting(False, "Read items in lower case, so that Milk and MILK are one.")
    ignore_col: tuple[str, ...] = setting((), "Take no items from this column.", metavar="COL")
    keep_col: tuple[str, ...] = setting(
        (), "Take items from this column although it looks like an index.", metavar="COL"
    )
    separator: str | None = setting(None, "The character between cells, or `tab`.", metavar="CHAR")
    item_separator: str | None = setting(None, "The character between items inside one cell.", metavar="CHAR")
    encoding: str = setting("utf-8", "The encoding of text files.", metavar="NAME")
    header: str | None = setting(
        None, "Whether a CSV has a row of column names. Without one they are c1, c2...", choices=("yes", "no")
    )
    skip_rows: int | None = setting(
        None, "The number of title rows, not counting empty ones.", low=0, high=50
    )
    backslash_escapes: bool = setting(False, 'A CSV writes a quote inside quotes as \\", as Spark does.')

    spell = staticmethod(named)

    def __post_init__(self) -> None:
        for name in ("separator", "item_separator"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, _SEPARATOR_NAMES.get(value.lower(), value))
        if hasattr(self.products, "__fspath__"):
            object.__setattr__(self, "products", str(self.products))
        if isinstance(self.header, bool):
            object.__setattr__(self, "header", "yes" if self.header else "no")
        if self.exclude_item is not None:
            items = self.exclude_item
            many = items if isinstance(items, list | tuple | set | frozenset) else [items]
            object.__setattr__(self, "exclude_item", tuple(str(item).strip() for item in many))
        super().__post_init__()

    @property
    def is_lines(self) -> bool:
        return self.layout == "lines" or (self.layout is None and bool(self.basket_col))

    def conflicts(self) -> Iterator[str]:
        yield from self._layout_conflicts()
        if bool(self.products) != bool(self.product_key):
            yield f"{named('products')} and {named('product_key')} go together."
        for name in ("separator", "item_separator"):
            value = getattr(self, name)
            if value is not None and (len(value) != 1 or value in '"\r\n' or value.isalnum()):
                yield f"{named(name)} must be one character such as ';', or 'tab', not {value!r}."
        try:
            is_supported = "\n".encode(self.encoding).strip(b"\xef\xbb\xbf\xfe\xff") in _LINE_FEEDS
        except LookupError:
            is_supported = False
        if not is_supported:
            yield f"{named('encoding')} {self.encoding!r} is not supported. Try windows-1252, gbk or utf-16."

    def _layout_conflicts(self) -> Iterator[str]:
        if self.is_lines:
            if not (self.basket_col and self.item_col):
                yield f"Till lines need both {named('basket_col')} and {named('item_col')}."
            if self.item_separator:
                yield f"{named('item_separator')} is for {named('layout')} baskets, not for till lines."
            return
        for name in ("quantity_col", "label_col", "products", "across"):
            if getattr(self, name):
                yield f"{named(name)} is for till lines. Give {named('basket_col')} and {named('item_col')}."
        if self.layout in ("onehot", "table") and (self.item_col or self.item_separator):
            yield (
                f"With {named('layout')} {self.layout}, every column gives items. Leave some out with "
                f"{named('ignore_col')}, and drop {named('item_col' if self.item_col else 'item_separator')}."
            )
