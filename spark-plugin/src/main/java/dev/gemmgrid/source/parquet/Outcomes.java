package dev.gemmgrid.source.parquet;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.util.CollectionAccumulator;
import org.jspecify.annotations.Nullable;

/** Tells the driver how tasks have read their files. */
final class Outcomes implements Serializable {
  private static final long serialVersionUID = 1L;

  private record Outcome(String file, @Nullable String obstacle) implements Serializable {}

  private final CollectionAccumulator<Outcome> reported;

  Outcomes(SparkContext context) {
    this.reported = context.collectionAccumulator();
  }

  /** An obstacle is why Spark's reader took over. */
  void add(PartitionedFile split, @Nullable String obstacle) {
    reported.add(new Outcome(split.urlEncodedPath(), obstacle));
  }

  /** Empty until a task has finished. */
  Optional<String> describe() {
    List<Outcome> all = reported.value();
    List<Outcome> hindered = all.stream().filter(outcome -> outcome.obstacle != null).toList();
    if (hindered.isEmpty()) {
      return all.isEmpty() ? Optional.empty() : Optional.of("pages copied");
    }
    List<String> obstacles =
        hindered.stream().map(o -> Objects.toString(o.obstacle)).distinct().sorted().toList();
    String reader =
        files(hindered) == files(all)
            ? "Spark's reader"
            : "pages copied, but Spark's reader for %d of %d files"
                .formatted(files(hindered), files(all));
    return Optional.of(reader + ", since " + String.join(" and ", obstacles));
  }

  private static long files(List<Outcome> outcomes) {
    return outcomes.stream().map(Outcome::file).distinct().count();
  }
}
