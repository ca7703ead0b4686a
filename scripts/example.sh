#!/usr/bin/env bash
# Mines a small synthetic shop into out/example, after setting up what that needs.
# Arguments go to `fim-spark mine`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

ignore_installed_spark
use_java
use_environment .venv ''
cd "$ROOT"
"$PYTHON" examples/make_shop.py out/shop
exec "$PYTHON" -m fim_spark mine --config conf/shop.toml "$@"
