package dev.gemmgrid.source.parquet;

import dev.gemmgrid.format.common.HadoopSettings;
import dev.gemmgrid.program.ElementType;
import java.io.IOException;
import java.io.Serializable;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;

/** What all splits of a scan share: a column of lists, the ids beside it, and how to reach them. */
record ListSource(String column, ElementType type, HadoopSettings settings, @Nullable IdSource ids)
    implements Serializable {

  /** Reads the footer. */
  ListColumn columnOf(PartitionedFile split) throws IOException {
    return ListColumn.read(split, settings.get(), column, type);
  }
}
