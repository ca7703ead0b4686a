"""Time whole commands from a cold start: a new Python, a new Java, and the result folder written."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import data
from benchmarks.timing import print_row

ROOT = Path(__file__).parents[1]
FIM_SPARK = [sys.executable, "-m", "fim_spark"]
SUBMIT = [ROOT / "scripts/submit.sh", ROOT / "jobs/mine.py"]
EMPTY_JOB = """
from pyspark.sql import SparkSession
SparkSession.builder.config("spark.ui.enabled", False).getOrCreate().range(1).write.parquet("{}", "overwrite")
"""


def seconds(command, **variables):
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"} | variables
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started


def rows(folder, inputs, out):
    """Each row's name and command, and whether it starts with no compiled kernels."""
    result, groceries = (
        ["-o", out / "result", "--overwrite"],
        [folder / "groceries.csv", "--layout", "baskets"],
    )
    mine = [*FIM_SPARK, "mine", *result]
    retail = [folder / "retail.dat", "--min-support", 0.001]
    dense = [folder / "connect.dat", "--min-support", 0.6, "--itemsets", "closed"]
    lines = ["--basket-col", "InvoiceNo", "--item-col", "StockCode", "--quantity-col", "Quantity"]
    log = [inputs.path("log2000000"), "--min-support", 0.0001]
    yield "Spark alone, writing one row", [sys.executable, "-c", EMPTY_JOB.format(out / "empty")], False
    yield "describe groceries", [*FIM_SPARK, "describe", *groceries], False
    yield "mine groceries at 0.001", [*mine, *groceries, "--min-support", 0.001], False
    yield (
        "mine Online Retail at 0.01",
        [*mine, folder / "online_retail_by_day", *lines, "--min-support", 0.01],
        False,
    )
    yield "mine connect at 0.6, closed", [*mine, *dense], False
    yield "mine connect at 0.6, closed, cold cache", [*mine, *dense], True
    yield (
        "mine connect at 0.2, grbpso",
        [*mine, dense[0], "--min-support", 0.2, "--algorithm", "grbpso"],
        False,
    )
    yield "mine the 2M log at 0.0001", [*mine, *log], False
    yield "mine the 2M log at 0.0001, submit.sh", [*SUBMIT, *result, *log], False
    yield "mine retail at 0.001", [*mine, *retail], False
    yield "mine retail at 0.001, cold cache", [*mine, *retail], True
    yield "mine retail at 0.001, submit.sh", [*SUBMIT, *result, *retail], False
    for name, more in {"recommend": retail[:1], "evaluate": retail[:1], "export": [], "report": []}.items():
        output = out / {"export": "rules.csv", "report": "report.html"}.get(name, name)
        yield (
            f"{name} on retail",
            [*FIM_SPARK, name, out / "result", *more, "-o", output, "--overwrite"],
            False,
        )
    yield "rules on retail", [*FIM_SPARK, "rules", out / "result"], False


def main():
    arguments = data.parser(__doc__).parse_args()
    print_row("Command", "Time")
    for name, command, is_cold in rows(
        arguments.data, data.Inputs(arguments), arguments.scratch / "commands"
    ):
        if data.wanted(name, arguments):
            with tempfile.TemporaryDirectory() as empty:
                print_row(name, f"{seconds(command, **{'NUMBA_CACHE_DIR': empty} if is_cold else {}):.1f} s")


if __name__ == "__main__":
    main()
