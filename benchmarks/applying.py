"""The time and memory of applying a million rules to ten million baskets.

python -m benchmarks.applying DATA SCRATCH [--only recommend]
"""

import threading
import time
from contextlib import contextmanager, suppress

import psutil

from benchmarks.data import Inputs, parser, wanted
from benchmarks.timing import print_row, session, write
from fim_spark import Apriori

SETTINGS = {"minCount": 7, "minConfidence": 0.1}  # over a million rules on retail


@contextmanager
def peak_memory():
    """Yields the most bytes that the driver's Python, and any one Python worker, have held so far."""
    driver, peaks, finished = psutil.Process(), {"driver": 0, "worker": 0}, threading.Event()

    def watch():
        while not finished.wait(0.1):
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.Error):
                    if process.name().startswith("python"):
                        role = "driver" if process is driver else "worker"
                        peaks[role] = max(peaks[role], process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        finished.set()
        watcher.join()


def main():
    options = parser(__doc__)
    options.add_argument("--baskets", type=int, default=10_000_000)
    arguments = options.parse_args()
    inputs, out = Inputs(arguments), arguments.scratch / "applied"
    paths = inputs.path("retail"), inputs.path(f"log{arguments.baskets}")
    spark = session("4g")
    retail, log = (spark.read.parquet(path) for path in paths)
    model = Apriori(**SETTINGS).fit(retail)
    keyed = log.selectExpr("monotonically_increasing_id() basket", "items")
    print(f"{model.associationRules.count():,} rules, {arguments.baskets:,} baskets")
    work = {
        "recommend": lambda: write(model.recommend(keyed), out / "recommended"),
        "evaluate": lambda: write(model.evaluate(log).rules, out / "evaluated"),
        "compare": lambda: write(model.compare(retail.sample(0.9, 1), retail).rules, out / "compared"),
        "report": lambda: model.report(out / "report.html", overwrite=True),
    }
    print_row("Work", "Seconds", "Largest Python worker, MB", "Driver's Python, MB")
    for name, run in work.items():
        if wanted(name, arguments):
            started = time.perf_counter()
            with peak_memory() as peaks:
                run()
            print_row(
                name, f"{time.perf_counter() - started:.1f}", peaks["worker"] >> 20, peaks["driver"] >> 20
            )


if __name__ == "__main__":
    main()
