"""What submit.sh hands to a cluster's own spark-submit. The cluster tests run the real one."""

import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
JOB = str(ROOT / "jobs" / "mine.py")
RECORDER = """
import json, sys, zipfile
package = sys.argv[sys.argv.index("--py-files") + 1].split(",")[0]
assert "fim_spark/cli/main.py" in zipfile.ZipFile(package).namelist()
print(json.dumps(sys.argv[1:]))
"""


@pytest.fixture
def submit(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "spark-submit").write_text(f"#!{sys.executable}{RECORDER}")
    (tmp_path / "bin" / "spark-submit").chmod(0o755)
    environment = {"PATH": os.environ["PATH"], "SPARK_HOME": str(tmp_path), "PYSPARK_PYTHON": sys.executable}

    def submit(*arguments):
        command = [ROOT / "scripts" / "submit.sh", *arguments]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        return json.loads(done.stdout) if done.returncode == 0 else (done.returncode, done.stderr)

    return submit


def after(words, option):
    return [value for name, value in pairwise(words) if name == option]


def test_a_run_is_local_by_default_and_options_win(submit):
    words = submit("--verbose", "--conf", "spark.ui.enabled=true", "--name=a b", JOB, "my file", "--master")
    assert "spark.master=local[*]" in after(words, "--conf")
    assert [one for one in after(words, "--conf") if "ui.enabled" in one] == ["spark.ui.enabled=true"]
    assert "--verbose" in words
    assert after(words, "--name") == ["a b"]
    assert words[-3:] == [JOB, "my file", "--master"]


def test_a_clusters_defaults_are_kept(submit, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf" / "spark-defaults.conf").write_text(
        "spark.master yarn\nspark.submit.pyFiles=site.zip\n"
    )
    words = submit(JOB)
    assert after(words, "--conf") == []
    assert after(words, "--py-files")[0].endswith("fim_spark.zip,site.zip")


@pytest.mark.parametrize("mode", [("--profile", "yarn"), ("--master", "yarn", "--deploy-mode", "cluster")])
@pytest.mark.parametrize("joined", [True, False])
def test_cluster_mode_ships_the_config_and_the_environment(submit, mode, joined):
    config = str(ROOT / "conf" / "shop.toml")
    flags = [f"--config={config}"] if joined else ["--config", config]
    words = submit(*mode, "--files", "extra.txt", "--environment", "env.tar.gz", JOB, *flags)
    assert after(words, "--files") == [f"{config},extra.txt"]
    assert after(words, "--archives") == ["env.tar.gz#environment"]
    assert "spark.pyspark.driver.python=./environment/bin/python" in after(words, "--conf")
    assert "=".join(words[words.index(JOB) + 1 :]) == "--config=shop.toml"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Name a job"),
        (("mien.py",), "no job mien.py"),
        (("--profile", "yran", JOB), "yarn"),
        (("--profile", "yarn", JOB, "--config", "absent.toml"), "absent.toml"),
    ],
)
def test_mistakes_fail_before_spark_starts(submit, arguments, message):
    code, stderr = submit(*arguments)
    assert code == 2
    assert message in stderr
