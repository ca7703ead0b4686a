"""What the commands print. Users' text is never read as markup or as terminal control codes."""

import json
import logging
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.status import Status
from rich.table import Table
from rich.text import Text

# C0 and C1 controls except the line feed, and the marks that reorder text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NAME_AND_FLAG = re.compile(r"`?\b(\w+)`? \((--[a-z][a-z-]*)\)")
_UNWRAPPED_WIDTH = 10_000
_spinners: list[Status] = []


def printable(text: object) -> str:
    """The text with each control code spelled out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def flags_only(message: str) -> str:
    """Shorten each `minSupport (--min-support)` to the flag, and leave `a file (--products)` alone."""

    def shorten(match: re.Match[str]) -> str:
        name, flag = match.groups()
        is_setting = name == flag[2:] or re.search("[a-z][A-Z_]", name)
        return flag if is_setting else match[0]

    return _NAME_AND_FLAG.sub(shorten, message)


def _console(stderr: bool = False) -> Console:
    on_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if on_terminal else _UNWRAPPED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def _stop_spinner() -> None:
    while _spinners:
        _spinners.pop().stop()


def say(text: object = "", style: str = "") -> None:
    """Print a line on stdout, in a rich style such as "bold" or "dim"."""
    _stop_spinner()
    _console().print(Text(printable(flags_only(str(text))), style=style), soft_wrap=True)


def show_error(message: str) -> None:
    _stop_spinner()
    text = Text.assemble(("Error: ", "bold red"), printable(flags_only(message)))
    _console(stderr=True).print(text, soft_wrap=True)


def show_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], title: str = "", text_columns: int = 1
) -> None:
    """Print a table on stdout. The first `text_columns` columns align left and wrap; the rest are figures."""
    if title:
        say(title, "bold")
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for position, header in enumerate(headers):
        is_text = position < text_columns
        table.add_column(
            Text(printable(header)),
            justify="left" if is_text else "right",
            no_wrap=not is_text,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(printable(cell).replace("\n", "\\n")) for cell in row))
    _stop_spinner()
    _console().print(table)


def _strict(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become text."""
    if isinstance(value, Mapping):
        return {str(key): _strict(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(one) for one in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value


def show_result(as_json: bool, summary: Any, show: Callable[[], object]) -> None:
    """With --json, print `summary` as the only thing on stdout. Otherwise call `show`."""
    _stop_spinner()
    if as_json:
        print(json.dumps(_strict(summary), default=str))
    else:
        show()


class _LogLines(logging.Handler):
    """Timed plain lines off a terminal; on one, finished steps above a spinner."""

    def __init__(self) -> None:
        super().__init__()
        self.console = _console(stderr=True)
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))

    def emit(self, record: logging.LogRecord) -> None:
        if not sys.stderr.isatty():
            print(printable(flags_only(self.format(record))), file=sys.stderr, flush=True)
            return
        message = printable(flags_only(record.getMessage()))
        is_warning = record.levelno >= logging.WARNING
        self.console.print(Text(f"Warning: {message}", "yellow") if is_warning else Text(message, "dim"))
        if not _spinners:
            _spinners.append(self.console.status("Working"))
            _spinners[0].start()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the package's log on stderr, and keep what py4j and pyspark log about errors off it."""
    logger, handler, silence = logging.getLogger("fim_spark"), _LogLines(), logging.NullHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    logging.root.addHandler(silence)
    try:
        yield
    finally:
        _stop_spinner()
        logging.root.removeHandler(silence)
        logger.removeHandler(handler)
        logger.setLevel(level)
