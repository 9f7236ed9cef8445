"""Usage: spark-submit spark_sql.py INPUT OUTPUT SQL

Runs a query on Spark SQL, over the Parquet files in INPUT as the table t, into the folder OUTPUT.
"""

import sys

from pyspark.sql import SparkSession


def main(source: str, output: str, query: str) -> None:
    with SparkSession.builder.config("spark.sql.shuffle.partitions", 2).getOrCreate() as spark:
        spark.read.parquet(source).createTempView("t")
        spark.sql(query).write.parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
