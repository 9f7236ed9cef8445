"""Run a sluice query on a Spark cluster, and load or write its result from the executors.

    spark-submit sluice_spark.py --to postgres://user@host/db --table totals --create "SELECT ..."
    spark-submit sluice_spark.py --output s3://lake/totals --partition-by day "SELECT ..."

The binary does all the work, as `sluice plan`, `partial`, `merge` and `commit`. Spark runs the
tasks, carries the pieces between them, and retries. docs/spark.md has the rules.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import RDD, SparkConf, SparkContext, SparkFiles, TaskContext

CHUNK_BYTES = 128 << 10  # of a piece, in one record; PySpark checks its memory only every thousand
SPLITS_PER_TASK = 16  # at most, since few executors may have joined when the tasks are counted
MOST_LOADERS = 32  # tasks, which stays within a database's usual limit on connections
FAULT = "\x1e"  # brackets the binary's message inside Spark's report of a failed task

# The flags that all steps of a load need. Any other goes to `sluice plan` alone.
LOAD_OPTIONS: tuple[str, ...] = (
    "--table",
    "--mode",
    "--key",
    "--name",
    "--progress-table",
    "--connections",
    "--retry-for",
)
LOAD_OPTIONS += ("--newest-by", "--delete-if", "--replace-where")
LOAD_SWITCHES = ("--create", "--add-columns", "--archived", "--overwritten", "--skip-known", "--again", "--dry-run")

# The flags that all steps of writing a folder need.
OUTPUT_OPTIONS = ("--format", "--compression", "--partition-by", "--max-file-size", "--output-delimiter")
OUTPUT_SWITCHES = ("--no-output-header", "--overwrite")

# These go from the driver's environment to the binary on the executors, inside the tasks.
# Spark's own means, spark.executorEnv, would put them in its UI and its event log.
FORWARDED = re.compile(
    "PG[A-Z_]+|MYSQL_PWD|HADOOP_USER_NAME|AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN"
    "|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?|EC2_METADATA_DISABLED)"
)

Chunk = tuple[int, int, int, bytes]  # division, task, offset, data
Report = dict[str, Any]  # as --report writes it


class SluiceError(Exception):
    """A step has failed. The text is the binary's own."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True, repr=False)
class Job:
    """What every task needs."""

    binary: str  # the names of two SparkFiles
    plan: str
    splits: int
    memory: str
    load: list[str]
    environment: dict[str, str]
    output: list[str]  # the flags, if the rows go to a folder

    def call(self, step: str, *flags: str) -> None:
        threads = f"--threads={this_task().cpus()}"
        command = [SparkFiles.get(self.binary), step, f"--plan={SparkFiles.get(self.plan)}", threads]
        try:
            call([*command, f"--memory={self.memory}", *flags], self.environment)
        except SluiceError as error:
            raise SluiceError(f"{FAULT}{error}{FAULT}") from None

    def partial(self, task: int, tasks: int) -> Iterator[tuple[int, Chunk]]:
        first, end = task * self.splits // tasks, (task + 1) * self.splits // tasks
        with scratch() as folder:
            self.call("partial", f"--splits={first}-{end - 1}", f"--temp-dir={folder}", f"--output={folder}")
            for path in Path(folder).glob("*/*.piece"):
                division = int(path.parent.name)
                with path.open("rb") as piece:
                    while data := piece.read(CHUNK_BYTES):
                        yield division, (division, task, piece.tell() - len(data), data)

    def merge(self, divisions: Iterable[int], chunks: Iterable[tuple[int, Chunk]]) -> Iterator[Report]:
        with scratch() as folder:
            for _, (division, task, offset, data) in chunks:
                path = Path(folder, str(division), f"task-{task}.piece")
                path.parent.mkdir(exist_ok=True)
                path.touch()
                with path.open("r+b") as piece:
                    piece.seek(offset)
                    piece.write(data)
            for division in divisions:
                flags = [f"--division={division}", f"--temp-dir={folder}", folder]
                if self.output:
                    self.call("merge", *flags, *self.output)
                    continue
                self.call("merge", *flags, *self.load, f"--report={folder}/report.json")
                report = json.loads(Path(folder, "report.json").read_bytes())
                report["already_loaded"] &= this_task().attemptNumber() == 0  # else an earlier try may have done it
                yield report


def this_task() -> TaskContext:
    task = TaskContext.get()
    assert task is not None
    return task


def scratch() -> tempfile.TemporaryDirectory[str]:
    """Make a folder among those that Spark gives the executor, and clears after it."""
    return tempfile.TemporaryDirectory(prefix="sluice-", dir=os.getenv("SPARK_LOCAL_DIRS", "").split(",")[0] or None)


def call(command: Sequence[str], environment: dict[str, str]) -> bytes:
    """Run the binary. Secrets go in its environment, which other users cannot see."""
    prctl = getattr(ctypes.CDLL(None), "prctl", None)
    set_parent_death_signal = 1  # so that the binary ends when Spark kills its task
    follow = (lambda: prctl(set_parent_death_signal, signal.SIGTERM)) if prctl else None
    try:
        done = subprocess.run(
            command, env=os.environ | environment, capture_output=True, preexec_fn=follow, check=False
        )
    except OSError as error:
        raise SluiceError(f"sluice: cannot start the binary, which must suit every machine: {error}") from None
    said = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        ending = f"sluice: ended by signal {-done.returncode}" if done.returncode < 0 else ""
        raise SluiceError((said + ending).strip(), max(done.returncode, 1))
    sys.stderr.write(said)
    return done.stdout


def given(options: argparse.Namespace, valued: Sequence[str], switches: Sequence[str]) -> list[str]:
    """Return some flags as the binary takes them."""
    values = {flag: getattr(options, flag[2:].replace("-", "_")) for flag in (*valued, *switches)}
    return [f"{flag}={value}" for flag in valued for value in values[flag]] + [
        flag for flag in switches if values[flag]
    ]


def commit(options: argparse.Namespace, plan: bytes, *flags: str) -> None:
    with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
        Path(folder, "plan.json").write_bytes(plan)
        call([options.sluice, "commit", f"--plan={folder}/plan.json", *options.output, *flags], options.environment)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="spark-submit sluice_spark.py",
        usage="%(prog)s (--to URL | --output FOLDER) [flags] SQL",
        description="Run a sluice query on Spark. The query and all other flags are those of `sluice plan`.",
        allow_abbrev=False,
    )
    parser.add_argument("--to", metavar="URL", help="the database (default: $SLUICE_TO)")
    parser.add_argument("--output", "-o", metavar="FOLDER", help="on s3:// or hdfs://, or mounted on every machine")
    parser.add_argument("--sluice", metavar="FILE", default="sluice", help="the binary to ship (default: on PATH)")
    parser.add_argument("--tasks", metavar="N", type=int, help="the most for each stage (default: by the input)")
    parser.add_argument("--memory", metavar="SIZE", default="512MB", help="for each task (default: %(default)s)")
    parser.add_argument("--rate", metavar="ROWS", help="the most rows a second, over all tasks")
    parser.add_argument("--byte-rate", metavar="SIZE", help="the most bytes a second, over all tasks")
    parser.add_argument("--report", metavar="FILE", type=Path, help="write the load's counts, as JSON")
    for command, valued, switches in (
        ("load", LOAD_OPTIONS, LOAD_SWITCHES),
        ("query", OUTPUT_OPTIONS, OUTPUT_SWITCHES),
    ):
        for flag in valued:
            parser.add_argument(flag, action="append", default=[], help=f"as for `sluice {command}`")
        for flag in switches:
            parser.add_argument(flag, action="store_true", help=f"as for `sluice {command}`")
    options, rest = parser.parse_known_args(arguments)
    if options.output is None and not options.to:
        options.to = os.getenv("SLUICE_TO") or None
    load, output = given(options, LOAD_OPTIONS, LOAD_SWITCHES), given(options, OUTPUT_OPTIONS, OUTPUT_SWITCHES)
    load += [f"{flag}={rate}" for flag, rate in (("--rate", options.rate), ("--byte-rate", options.byte_rate)) if rate]
    if (options.to is None) == (options.output is None):
        parser.error("give either --to or --output")
    if options.output is not None and (load or options.report):
        parser.error("the flags of a load need --to")
    if options.output is None and output:
        parser.error("the flags of an output need --output")
    if options.output is not None:
        folder = options.output if "://" in options.output else Path(options.output).absolute()
        options.output = [f"--output={folder}/", "--format=parquet", *output]
    if options.tasks is not None and options.tasks < 1:
        parser.error("--tasks must be at least 1")
    options.load, options.rest = load, rest
    options.environment = {name: os.environ[name] for name in os.environ if FORWARDED.fullmatch(name)}
    options.environment["SLUICE_TO"] = options.to or ""
    return options


def prepare(options: argparse.Namespace) -> tuple[bytes, Report]:
    """Check all that can be checked before a task starts. Return the plan, and how far its load has come."""
    binary = shutil.which(options.sluice)
    if binary is None:
        raise SluiceError(f"sluice: {options.sluice} is not a program; name the binary with --sluice", 2)
    options.sluice = binary
    command = [binary, "plan", f"--memory={options.memory}", *options.load, *options.rest]
    if options.output is None:
        if options.report is not None and not options.report.parent.is_dir():
            raise SluiceError(f"sluice: --report: there is no folder {options.report.parent}", 2)
        with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
            plan = call([*command, f"--report={folder}/report.json"], options.environment)
            return plan, json.loads(Path(folder, "report.json").read_bytes())
    plan = call(command, options.environment)
    commit(options, plan, "--dry-run")
    return plan, {}


def connect() -> SparkContext:
    """Start Spark, whose UI and event log would otherwise show the command line with the password of --to."""
    SparkContext._ensure_initialized()  # without which a SparkConf lacks the user's settings
    conf = SparkConf()
    hidden = conf.get("spark.redaction.regex", "(?i)secret|password|token|access[.]?key")
    return SparkContext(conf=conf.set("spark.redaction.regex", rf"{hidden}|://\S*@"))


def run(context: SparkContext, options: argparse.Namespace, plan: bytes) -> list[Report]:
    """Run a plan's tasks. For a load, return each division's report."""
    body, name = json.loads(plan)["plan"], f"sluice-{uuid.uuid4().hex}"
    splits, divisions = len(body["splits"]), body["divisions"]
    cores = context.defaultParallelism
    width = options.tasks or cores * math.ceil(splits / SPLITS_PER_TASK / cores)
    readers, mergers = min(width, splits), min(width, divisions)
    if options.to and not options.tasks:
        mergers = min(mergers, MOST_LOADERS)
    job = Job(
        binary=name,
        plan=f"{name}.json",
        splits=splits,
        memory=options.memory,
        load=[*options.load, f"--share={mergers}"],
        environment=options.environment,
        output=options.output or [],
    )
    chunks: RDD[tuple[int, Chunk]] = context.parallelize([], mergers)
    if body["shuffle"]:
        pieces = context.parallelize([], readers).mapPartitionsWithIndex(lambda task, _: job.partial(task, readers))
        chunks = pieces.partitionBy(mergers, lambda division: division)
    merged = chunks.mapPartitionsWithIndex(lambda task, own: job.merge(range(task, divisions, mergers), own))

    with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
        Path(folder, job.plan).write_bytes(plan)
        shutil.copy(options.sluice, Path(folder, job.binary))  # under a name that no other file of the job has
        context.addFile(str(Path(folder, job.plan)))
        context.addFile(str(Path(folder, job.binary)))
        try:
            reports = merged.collect()
        except Exception as error:
            if FAULT not in str(error):
                raise
            raise SluiceError(str(error).split(FAULT)[1]) from None
    return reports


def summarize(options: argparse.Namespace, before: Report, reports: list[Report]) -> None:
    """Tell what a load has done. A division's job also counts the rows of its task's failed tries."""
    total = sum(report["job_rows_loaded"] for report in reports or [before])
    already = all(report["already_loaded"] for report in reports)
    loaded = 0 if already else total - before["job_rows_loaded"]
    if reports:
        earlier = f"; with earlier runs, {total}" if total != loaded else ""
        print(f"{'dry run: would load' if options.dry_run else 'loaded'} {loaded} rows{earlier}", file=sys.stderr)
    if options.report is not None:
        summary = {"rows_loaded": loaded, "job_rows_loaded": total, "already_loaded": already}
        options.report.write_text(json.dumps(summary | {"divisions": reports}, indent=2) + "\n")


def main(arguments: Sequence[str]) -> int:
    options, reports = parse(arguments), []
    try:
        plan, before = prepare(options)
        if not before.get("already_loaded"):
            with connect() as context:
                reports = run(context, options, plan)
        if options.output is not None:
            commit(options, plan)
    except SluiceError as error:
        print(error, file=sys.stderr)
        return error.status
    if options.output is None:
        summarize(options, before, reports)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
