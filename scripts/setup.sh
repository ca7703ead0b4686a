# Sourced by the other scripts: sets up Java and a Python environment inside the checkout.
# shellcheck shell=bash

ROOT="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"

fail() {
    echo "Error: $*" >&2
    exit 1
}

# Spark 4 runs on Java 17 and 21, and Spark 3.5 on 17.
java_is_supported() {
    "$1" -version 2>&1 | grep -E 'version "(17|21)[."]' >/dev/null
}

use_java() {
    java_is_supported "${JAVA_HOME:+$JAVA_HOME/bin/}java" && return
    if java_is_supported java; then
        unset JAVA_HOME
        return
    fi
    export JAVA_HOME="$ROOT/.jdk/lib/jvm"
    java_is_supported "$JAVA_HOME/bin/java" && return
    local tool
    for tool in micromamba mamba conda; do
        if command -v "$tool" >/dev/null; then
            echo "Installing OpenJDK 17 in $ROOT/.jdk" >&2
            rm -rf "$ROOT/.jdk"
            "$tool" create --yes --quiet --prefix "$ROOT/.jdk" --override-channels -c conda-forge openjdk=17 >&2
            return
        fi
    done
    local install="sudo apt-get install openjdk-17-jre-headless"
    command -v dnf >/dev/null && install="sudo dnf install java-17-openjdk-headless"
    command -v brew >/dev/null && install="brew install --cask temurin@17"
    fail "Spark needs Java 17. Install it with: $install"
}

find_python() {
    local python
    for python in python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    fail "fim_spark needs Python 3.11 or newer on PATH."
}

# use_environment FOLDER EXTRAS [REQUIREMENT...] sets PYTHON. It installs only when something has changed.
use_environment() {
    local folder="$ROOT/$1" extras="$2" python stamp
    shift 2
    PYTHON="$folder/bin/python"
    stamp="$folder/installed-$({ echo "$ROOT $extras $*"; cat "$ROOT/pyproject.toml"; } | cksum | cut -d' ' -f1)"
    [[ -e $stamp && -x $PYTHON ]] && return
    echo "Installing fim_spark in $folder" >&2
    if ! "$PYTHON" -m pip --version >/dev/null 2>&1; then
        python="$(find_python)"
        "$python" -m venv --clear "$folder" >&2
    fi
    "$PYTHON" -m pip install --quiet --disable-pip-version-check --editable "$ROOT$extras" "$@" >&2
    touch "$stamp"
}

# Tests and the example run on the environment's own Spark, whatever else the machine has.
ignore_installed_spark() {
    unset SPARK_HOME SPARK_CONF_DIR SPARK_REMOTE HADOOP_CONF_DIR PYSPARK_PYTHON PYSPARK_DRIVER_PYTHON PYSPARK_SUBMIT_ARGS
}
