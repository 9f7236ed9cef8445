import static org.apache.spark.sql.functions.expr;

import java.util.Iterator;
import org.apache.spark.api.java.function.MapGroupsWithStateFunction;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.GroupState;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.StreamingQueryProgress;
import org.apache.spark.sql.streaming.Trigger;
import scala.Tuple2;

/**
 * Spark's side of BenchmarkRunningCount: mapGroupsWithState with the default state store, over a
 * folder of Parquet files, one in each trigger.
 *
 * <p>The whole query runs once to warm up, and then twice more. This prints the nanoseconds that
 * the triggers of the quicker run took by Spark's own clock, and a digest of their outputs.
 */
public class running_count implements MapGroupsWithStateFunction<Long, Long, Long, Tuple2<Long, Long>> {
  @Override
  public Tuple2<Long, Long> call(Long id, Iterator<Long> rows, GroupState<Long> state) {
    long count = state.exists() ? state.get() : 0;
    for (; rows.hasNext(); rows.next()) {
      count++;
    }
    state.update(count);
    return new Tuple2<>(id, count);
  }

  record Run(long millis, long outputs, long counts, long mixed) {}

  static Run run(SparkSession spark, String input, String checkpoint) throws Exception {
    StreamingQuery query =
        spark.readStream().schema("id long").option("maxFilesPerTrigger", 1).parquet(input)
            .groupBy("id").as(Encoders.LONG(), Encoders.LONG()) // spares groupByKey's pass over objects
            .mapGroupsWithState(
                new running_count(), Encoders.LONG(), Encoders.tuple(Encoders.LONG(), Encoders.LONG()))
            .observe("digest", expr("count(*)"), expr("sum(_2)"), expr("sum((_1 & 65535) * _2)"))
            .writeStream().format("noop").outputMode("update")
            .option("checkpointLocation", checkpoint).trigger(Trigger.AvailableNow()).start();
    query.awaitTermination();
    long millis = 0, outputs = 0, counts = 0, mixed = 0;
    for (StreamingQueryProgress trigger : query.recentProgress()) {
      if (trigger.numInputRows() > 0) {
        Row digest = trigger.observedMetrics().get("digest");
        millis += trigger.batchDuration();
        outputs += digest.getLong(0);
        counts += digest.getLong(1);
        mixed += digest.getLong(2);
      }
    }
    return new Run(millis, outputs, counts, mixed);
  }

  public static void main(String[] args) throws Exception {
    String input = args[0], scratch = args[1];
    SparkSession spark = SparkSession.builder().getOrCreate();
    run(spark, input, scratch + "/warm-up");
    Run first = run(spark, input, scratch + "/first"), second = run(spark, input, scratch + "/second");
    Run best = first.millis < second.millis ? first : second;
    System.out.printf("%d %d %d %d%n", best.millis * 1_000_000, best.outputs, best.counts, best.mixed);
    spark.stop();
  }
}
