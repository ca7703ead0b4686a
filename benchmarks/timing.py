"""A warm session, and how work is timed in it."""

import os
import statistics
import sys
import threading
import time
from contextlib import suppress

import psutil
from pyspark.sql import SparkSession

REPEAT_SECONDS = 12  # Work is repeated, up to five times, until it has taken this long.
WATCHED = ("Time", "Largest Python worker", "Driver's Python")


def session(heap="8g", **settings):
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.memory": heap,
        # MLlib's trees overflow the default stack on long baskets.
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -Xss64m",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    } | settings
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def timed(work):
    """The median seconds, and the last result."""
    seconds = []
    while len(seconds) < 5 and sum(seconds) < REPEAT_SECONDS:
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return statistics.median_low(seconds), result


def watched(work):
    """The cells of WATCHED for one run, and its result."""
    driver, peaks, finished = psutil.Process(), {"worker": 0, "driver": 0}, threading.Event()

    def watch():
        while not finished.wait(0.2):
            for process in [driver, *driver.children(recursive=True)]:
                with suppress(psutil.Error):
                    if process.name().startswith("python"):
                        role = "driver" if process is driver else "worker"
                        peaks[role] = max(peaks[role], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    result = work()
    finished.set()
    return [
        f"{time.perf_counter() - started:.1f} s",
        *(f"{peak >> 20} MB" for peak in peaks.values()),
    ], result


def write(frame, path=None):
    """To Parquet, or with no path to the `noop` sink."""
    writer = frame.write.mode("overwrite")
    writer.parquet(str(path)) if path else writer.format("noop").save()


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
