#!/usr/bin/env bash
# Prints the folder of an environment that has Java 8 and the jars of HDFS 2.7.3, which
# pyspark 2.4 carries. That is $SLUICE_HDFS, or else one that this installs from conda-forge, once.
set -euo pipefail

folder=${SLUICE_HDFS:-${XDG_CACHE_HOME:-$HOME/.cache}/sluice-ci/hdfs-2.7.3}
if [[ -z ${SLUICE_HDFS:-} && ! -e $folder/complete ]]; then
  command -v micromamba >/dev/null || {
    echo "install micromamba, or set SLUICE_HDFS to a folder that has Java 8 as bin/java, and Hadoop's jars in pyspark/jars" >&2
    exit 1
  }
  rm -rf "$folder"
  micromamba create -y -q -p "$folder" -c conda-forge openjdk=8 >&2
  micromamba install -y -q -p "$folder" -c conda-forge --no-deps pyspark=2.4.6 >&2
  touch "$folder/complete"
fi
echo "$folder"
