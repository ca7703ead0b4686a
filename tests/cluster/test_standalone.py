"""A standalone master and two workers. Executors have our code only from what submit.sh ships."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import pytest

from tests.cluster.harness import (
    QUICK_JAVA,
    ROOT,
    SPARK_HOME,
    answer,
    free_port,
    python_with,
    running,
    wait_for,
)

pytestmark = pytest.mark.cluster

THRESHOLDS = ("--min-support", "0.002", "--min-confidence", "0.2")
SWARM = ("--algorithm", "grbpso", "--iterations", "3", "--particles", "256", "--seed", "7")


class Cluster(NamedTuple):
    url: str
    workers: list
    python: str
    bare_python: str

    def kill_an_executor(self):
        (executor,) = [one for one in self.workers[0].descendants() if one.name() == "java"]
        for process in [executor, *executor.children(recursive=True)]:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    python = python_with(folder / "python", "numba", "llvmlite", "numpy", "pyarrow")
    bare_python = python_with(folder / "bare")
    for package in ("fim_spark", "pandas"):
        assert subprocess.run([python, "-Ic", f"import {package}"], capture_output=True).returncode
    port = free_port()
    url = f"spark://127.0.0.1:{port}"
    variables = {
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JAVA} -Dspark.master.rest.enabled=false",
        "PATH": f"{bare_python.parent}:{os.environ['PATH']}",
    }
    with ExitStack() as stack:

        def daemon(name, role, *arguments):
            command = [
                SPARK_HOME / "bin/spark-class",
                f"org.apache.spark.deploy.{role}",
                "--host",
                "127.0.0.1",
            ]
            return stack.enter_context(
                running([*command, "--webui-port", 0, *arguments], folder / name, **variables)
            )

        daemon("master", "master.Master", "--port", port).wait_for_log("ALIVE")
        workers = [
            daemon(
                name,
                "worker.Worker",
                "--cores",
                1,
                "--memory",
                "1g",
                "--work-dir",
                folder / name / "work",
                url,
            )
            for name in ("one", "two")
        ]
        for worker in workers:
            worker.wait_for_log("Successfully registered")
        yield Cluster(url, workers, str(python), str(bare_python))


@contextmanager
def submitted(cluster, folder, *arguments, python=None):
    settings = {
        "spark.cores.max": 2,
        "spark.executor.cores": 1,
        "spark.executor.memory": "1g",
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "200s",
        "spark.sql.shuffle.partitions": 4,
        "spark.ui.enabled": "false",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
        "spark.executor.extraJavaOptions": QUICK_JAVA,
    }
    command = [ROOT / "scripts/submit.sh", "--profile", "standalone", "--master", cluster.url]
    command += [f"--conf={key}={value}" for key, value in settings.items()]
    variables = {"PYSPARK_DRIVER_PYTHON": sys.executable, "PYSPARK_PYTHON": python or cluster.python}
    with running([*command, *arguments], folder, **variables) as job:
        yield job


def mine(source, *flags):
    return ROOT / "jobs/mine.py", source, *THRESHOLDS, "--output", "out", *flags


@contextmanager
def paused_after_pass_one(job):
    """The blocks are cached by then, and most passes are still to come."""
    job.wait_for_log("INFO Pass 1")
    (driver,) = [one for one in job.descendants() if one.parent().name() == "java" and "python" in one.name()]
    driver.suspend()
    assert not (job.folder / "out").exists()
    yield
    driver.resume()


@pytest.fixture
def local_answer(run_cli, shop, tmp_path):
    def local_answer(*flags):
        assert run_cli("mine", shop, *THRESHOLDS, *flags, "--output", tmp_path / "local").exit_code == 0
        return answer(tmp_path / "local")

    return local_answer


@pytest.mark.parametrize("flags", [(), SWARM], ids=["apriori", "grbpso"])
def test_both_miners_match_the_local_answer(cluster, shop, tmp_path, local_answer, flags):
    with submitted(cluster, tmp_path, *mine(shop, *flags, "--json")) as job:
        job.succeed()
    assert answer(tmp_path / "out") == local_answer(*flags)
    assert json.loads(job.stdout)["baskets"] == 20_000
    assert all(f"executor {number})" in job.stderr for number in (0, 1))


def test_a_killed_executor_does_not_change_the_answer(cluster, shop, tmp_path, local_answer):
    with submitted(cluster, tmp_path, *mine(shop)) as job:
        with paused_after_pass_one(job):
            cluster.kill_an_executor()
        job.succeed()
    assert "Lost executor" in job.stderr
    assert "No more replicas available for rdd_" in job.stderr
    assert answer(tmp_path / "out") == local_answer()


def test_input_that_reads_differently_after_a_loss_fails_clearly(cluster, shop, tmp_path):
    sample = "java_method('java.lang.Math', 'random') < '0.5'"
    with submitted(cluster, tmp_path, *mine(shop, "--where", sample)) as job:
        with paused_after_pass_one(job):
            cluster.kill_an_executor()
            wait_for(lambda: "Lost executor" in job.stderr, "the loss to be noticed")
        assert job.finish() == 1
    assert "Error: The input changed during the run" in job.stderr
    assert not (tmp_path / "out").exists()


def test_retried_tasks_count_once(cluster, shop, tmp_path, local_answer):
    with submitted(cluster, tmp_path, ROOT / "tests/cluster/flaky_job.py", *mine(shop)[1:]) as job:
        job.succeed()
    assert job.stderr.count("WARN TaskSetManager: Lost task") >= 3
    assert answer(tmp_path / "out") == local_answer()


def test_executors_without_our_packages_say_so(cluster, shop, tmp_path):
    with submitted(cluster, tmp_path, *mine(shop), python=cluster.bare_python) as job:
        assert job.finish() == 1
    assert "Error: The executors' Python lacks" in job.stderr


def test_a_packed_environment_serves_them(cluster, shop, tmp_path, local_answer):
    archive = tmp_path / "environment.tar.gz"
    pack = [ROOT / "scripts/pack-env.sh", "--executors-only", archive]
    with running(pack, tmp_path / "pack", PYSPARK_DRIVER_PYTHON=sys.executable) as packing:
        packing.succeed()
    with submitted(
        cluster, tmp_path, "--environment", archive, *mine(shop), python=cluster.bare_python
    ) as job:
        job.succeed()
    assert answer(tmp_path / "out") == local_answer()
