#!/usr/bin/env bash
# Runs the integration tests, which start and stop their own servers on loopback, and then the suite on Spark 3.5.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

ignore_installed_spark
use_java
cd "$ROOT"

use_environment .venv '[test,connect]'
"$PYTHON" -m pytest -m cluster tests/cluster
"$PYTHON" -m pytest -m connect tests/cluster

use_environment .venv-spark35 '[test]' 'pyspark==3.5.*'
"$PYTHON" -m pytest
