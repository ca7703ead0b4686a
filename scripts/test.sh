#!/usr/bin/env bash
# Runs the tests, after setting up what they need. Arguments go to pytest.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

ignore_installed_spark
use_java
use_environment .venv '[test]'
cd "$ROOT"
exec "$PYTHON" -m pytest "$@"
