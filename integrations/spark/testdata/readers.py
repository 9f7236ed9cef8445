"""Read the folders of testPartitions with pyarrow and Spark."""

from __future__ import annotations

import sys
from collections.abc import Callable

import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.ipc
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


def count_or_fail(count: Callable[[str], int], folder: str) -> int | None:
    try:
        return count(folder)
    except (pyarrow.ArrowException, OSError, Py4JJavaError, PySparkException):
        return None


root, *killed = sys.argv[1:]
spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("OFF")
want = pyarrow.ipc.open_file(f"{root}/rows.arrow").read_all()
order = [(field.name, "ascending") for field in want.schema if field.name not in ("list", "struct")]
for name in ("zstd", "gzip"):
    frame = spark.read.parquet(f"{root}/{name}")
    for got in (ds.dataset(f"{root}/{name}", partitioning="hive").to_table(), frame.toArrow()):
        assert got.cast(want.schema).sort_by(order).equals(want.sort_by(order)), name
    # Spark uses the page index for these.
    long = pc.max(want["long"]).as_py()
    assert frame.where(frame["long"] == long).count() == want.filter(pc.field("long") == long).num_rows
    assert frame.where("half > 20").count() == want.filter(pc.field("half") > 20).num_rows

deltas = spark.read.parquet(f"{root}/deltas.parquet")
for got in (ds.dataset(f"{root}/deltas.parquet").to_table(), deltas.toArrow()):
    assert got["n"].to_pylist() == [n * n for n in range(300_000)]
assert deltas.where(f"n >= {200_000**2}").count() == 100_000

for count in (
    lambda folder: ds.dataset(folder, partitioning="hive").to_table().num_rows,
    lambda folder: spark.read.parquet(folder).count(),
):
    counts = {count_or_fail(count, folder) for folder in killed}
    assert counts == {10, None, 100}, counts
print("all agree")
