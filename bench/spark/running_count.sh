#!/bin/sh
# Usage: SLUICE_SPARK=ENVIRONMENT running_count.sh INPUT SCRATCH
# Compiles and runs running_count.java on the jars of a pyspark environment. It needs a JDK.
set -eu
jars=$(echo "$SLUICE_SPARK"/lib/python3.*/site-packages/pyspark/jars | cut -d ' ' -f 1)
javac -proc:none -cp "$jars/*" -d "$2/classes" "$(dirname "$0")/running_count.java"
jar cf "$2/running_count.jar" -C "$2/classes" .
printf 'rootLogger.level = error\nrootLogger.appenderRef.0.ref = e\nappender.e.name = e\nappender.e.type = Console\nappender.e.target = SYSTEM_ERR\n' >"$2/log4j2.properties"
SPARK_HOME=$(dirname "$jars")
export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1
exec "$SPARK_HOME/bin/spark-submit" --class running_count --master 'local[2]' --driver-memory 4g \
	--driver-java-options "-Dlog4j2.configurationFile=$2/log4j2.properties" \
	--conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 --conf spark.ui.enabled=false \
	--conf spark.sql.shuffle.partitions=2 --conf spark.local.dir="$2" --conf spark.sql.warehouse.dir="$2/warehouse" \
	"$2/running_count.jar" "$1" "$2"
