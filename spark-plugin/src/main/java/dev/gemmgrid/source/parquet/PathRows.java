package dev.gemmgrid.source.parquet;

import dev.gemmgrid.format.ParquetLists;
import dev.gemmgrid.format.common.InputFile;
import dev.gemmgrid.layout.Sizes;
import dev.gemmgrid.program.ElementType;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.paths.SparkPath;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Map$;

/** The rows of files that no query has touched. They have ids, so any partitions will do. */
public final class PathRows {
  private static final long SMALLEST_PARTITION_BYTES = 16 << 20;
  private static final long LARGEST_PARTITION_BYTES = 1 << 30;

  private PathRows() {}

  /** As an {@link InPlaceRdd} has them, or null if that is not worth a try. */
  public static @Nullable RDD<InternalRow> inPlace(
      SparkContext context, ParquetLists lists, ElementType type) {
    var ids = new StoredIds(lists.ids().name(), lists.ids().dataType());
    var source = new ListSource(lists.values().name(), type, lists.settings(), ids);
    return InPlaceForecast.rowsIfGood(
        context, () -> partitions(lists.files(), context.defaultParallelism()), source, 0);
  }

  /** About one a core, since each is done in little more than the time that it takes to start. */
  private static Partition[] partitions(List<InputFile> files, int cores) {
    long even = files.stream().mapToLong(InputFile::bytes).sum() / cores;
    long target = Math.max(SMALLEST_PARTITION_BYTES, Math.min(LARGEST_PARTITION_BYTES, even));
    List<Partition> partitions = new ArrayList<>();
    List<PartitionedFile> splits = new ArrayList<>();
    long bytes = 0;
    for (InputFile file : files) {
      int parts = (int) Math.max(1, Math.round((double) file.bytes() / target));
      for (int part = 0; part < parts; part++) {
        long start = Sizes.shareStart(file.bytes(), part, parts);
        long length = Sizes.shareStart(file.bytes(), part + 1L, parts) - start;
        if (!splits.isEmpty() && bytes + length / 2 > target) {
          partitions.add(partition(partitions.size(), splits));
          splits.clear();
          bytes = 0;
        }
        splits.add(split(file, start, length));
        bytes += length;
      }
    }
    partitions.add(partition(partitions.size(), splits));
    return partitions.toArray(Partition[]::new);
  }

  private static Partition partition(int number, List<PartitionedFile> splits) {
    return new FilePartition(number, splits.toArray(PartitionedFile[]::new));
  }

  private static PartitionedFile split(InputFile file, long start, long length) {
    return new PartitionedFile(
        InternalRow.empty(),
        SparkPath.fromPath(file.path()),
        start,
        length,
        new String[0],
        /* modificationTime= */ 0,
        file.bytes(),
        Map$.MODULE$.empty());
  }
}
