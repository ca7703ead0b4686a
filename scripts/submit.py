"""Usage: scripts/submit.sh [OPTIONS] jobs/JOB.py [the job's flags]

Ships the package and runs the job, on local[*] unless an option or the cluster's defaults name a master.
Every option goes to spark-submit, except these two:

  --profile NAME      Add the Spark settings in conf/NAME.conf, or in a file, to the cluster's defaults.
  --environment FILE  Run Python from an archive that scripts/pack-env.sh made.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from fim_spark.cli import relay, session  # noqa: E402
from fim_spark.errors import InputError  # noqa: E402

Options = list[tuple[str, str | None]]

SWITCHES = ("--verbose", "-v", "--supervise", "--load-spark-defaults")
# spark-submit lets each of these flags displace its property, and keeps only a flag's last value.
PROPERTIES = {
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--py-files": "spark.submit.pyFiles",
    "--files": "spark.files",
    "--archives": "spark.archives",
}


def split(arguments: list[str]) -> tuple[Options, list[str]]:
    """spark-submit's options, and the job with its flags."""
    options: Options = []
    rest = list(arguments)
    while rest and rest[0].startswith("-"):
        name, equals, value = rest.pop(0).partition("=")
        options.append((name, value if equals else None if name in SWITCHES or not rest else rest.pop(0)))
    if not rest:
        raise InputError(f"Name a job, such as jobs/mine.py.\n\n{__doc__}")
    if "://" not in rest[0] and not Path(rest[0]).is_file():
        raise InputError(f"There is no job {rest[0]}. The jobs are in {ROOT / 'jobs'}.")
    return options, rest


def values_of(options: Options, *names: str) -> list[str]:
    return [value for name, value in options if name in names and value]


def read_profile(name: str) -> dict[str, str]:
    path = Path(name) if Path(name).is_file() else ROOT / "conf" / f"{name}.conf"
    if not path.is_file():
        known = ", ".join(sorted(one.stem for one in (ROOT / "conf").glob("*.conf")))
        raise InputError(f"There is no profile {name}. Name a file, or one of: {known}.")
    return session.read_properties(path)


def settings_in_force(options: Options, profiles: dict[str, str]) -> dict[str, str]:
    """What Spark will see, by its own order of precedence."""
    files = values_of(options, "--properties-file")
    defaults = session.read_properties(Path(files[-1])) if files else session.spark_defaults()
    confs = {
        key: value for one in values_of(options, "--conf", "-c") for key, _, value in [one.partition("=")]
    }
    flags = {PROPERTIES[name]: value for name, value in options if name in PROPERTIES and value}
    return defaults | profiles | confs | flags


def local_settings() -> dict[str, str]:
    settings = read_profile("spark-defaults")
    settings.setdefault("spark.driver.memory", f"{session.heap_gib()}g")
    log_settings = f"-Dlog4j2.configurationFile={(ROOT / 'conf' / 'log4j2.properties').as_uri()}"
    java_options = settings.get("spark.driver.extraJavaOptions", "")
    return settings | {"spark.driver.extraJavaOptions": f"{java_options} {log_settings}"}


def ship_config(job: list[str], shipped: list[str]) -> Iterator[str]:
    """The job's arguments for a driver elsewhere, which finds shipped files in its working folder."""
    for previous, argument in zip(["", *job], job, strict=False):
        match = re.fullmatch("(--config=)(.*)" if previous != "--config" else "()(.*)", argument)
        if match and "://" not in match[2] and not Path(match[2]).is_file():
            raise InputError(f"Cannot read the config file {match[2]}: there is no such file.")
        if match:
            shipped.append(match[2])
        yield match[1] + Path(match[2]).name if match else argument


def build(arguments: list[str], scratch: Path) -> tuple[list[str], dict[str, str]]:
    """spark-submit's arguments and environment."""
    options, job = split(arguments)
    added = {
        key: value for name in values_of(options, "--profile") for key, value in read_profile(name).items()
    }
    settings = settings_in_force(options, added)
    environment = dict(os.environ)
    shipped = {"--py-files": [str(session.zip_package(scratch))], "--files": [], "--archives": []}
    in_cluster = settings.get("spark.submit.deployMode") == "cluster"
    if in_cluster:
        job = list(ship_config(job, shipped["--files"]))
    else:
        environment["PYSPARK_DRIVER_PYTHON"] = sys.executable
    if session.is_local(settings.get("spark.master", os.environ.get("MASTER", "local"))):
        added = {key: value for key, value in local_settings().items() if key not in settings} | added
        environment.setdefault("PYSPARK_PYTHON", sys.executable)
        environment.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    elif archives := values_of(options, "--environment"):
        shipped["--archives"].append(f"{archives[-1]}#environment")
        added["spark.pyspark.python"] = "./environment/bin/python"
        added["spark.pyspark.driver.python"] = added["spark.pyspark.python"] if in_cluster else sys.executable
    passed: Options = [("--conf", f"{key}={value}") for key, value in added.items()]
    passed += [option for option in options if option[0] not in ("--profile", "--environment", *shipped)]
    for name, ours in shipped.items():
        if paths := ",".join(filter(None, [*ours, settings.get(PROPERTIES[name])])):
            passed.append((name, paths))
    return [word for option in passed for word in option if word is not None] + job, environment


def main(spark_submit: str, *arguments: str) -> int:
    if arguments[:1] in (("-h",), ("--help",)):
        print(__doc__)
        return 0
    with tempfile.TemporaryDirectory(prefix="fim_spark-") as scratch:
        try:
            passed, environment = build(list(arguments), Path(scratch))
            return relay.supervise([spark_submit, *passed], environment, Path(scratch))
        except (InputError, FileNotFoundError) as error:
            print(f"Error: {error}", file=sys.stderr)
            return InputError.exit_code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
