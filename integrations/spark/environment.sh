#!/usr/bin/env bash
# Prints the folder of an environment that has pyspark, ruff and mypy. That is
# $SLUICE_SPARK, or else one that this installs from conda-forge, once.
set -euo pipefail

spark=4.1.2 ruff=0.16.9 mypy=2.3.0
folder=${SLUICE_SPARK:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice-ci/pyspark-$spark-ruff-$ruff-mypy-$mypy}
if [[ -z ${SLUICE_SPARK:-} && ! -e $folder/complete ]]; then
  command -v micromamba >/dev/null || {
    echo "install micromamba, or set SLUICE_SPARK to an environment that has pyspark, ruff and mypy" >&2
    exit 1
  }
  packages=("pyspark=$spark" "ruff=$ruff" "mypy=$mypy")
  command -v java >/dev/null || packages+=(openjdk=17)
  rm -rf "$folder"
  micromamba create -y -q -p "$folder" -c conda-forge "${packages[@]}" >&2
  touch "$folder/complete"
fi
echo "$folder"
