package dev.gemmgrid.source.parquet;

import dev.gemmgrid.spark.ThisJvm;
import dev.gemmgrid.spark.compat.SparkCompat;
import java.io.IOException;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkExecutorInfo;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FilePartition;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.jspecify.annotations.Nullable;

/**
 * The driver's guess, from samples, whether values are best left in their files: they are, if this
 * machine's page cache holds them just as slabs would. Only speed depends on it.
 */
final class InPlaceForecast {
  private static final int SAMPLED_SPLITS = 8;
  private static final int SAMPLED_BYTES = 64 << 10;

  private InPlaceForecast() {}

  /** Null if the rows are better copied, as are files of {@code mostCopiedBytes} in all. */
  static @Nullable InPlaceRdd rowsIfGood(
      SparkContext context,
      Supplier<Partition[]> listing,
      ListSource source,
      long mostCopiedBytes) {
    try {
      if (!runsOnThisMachine(context)) {
        return null;
      }
      Partition[] partitions = listing.get();
      List<PartitionedFile> splits =
          Stream.of(partitions).flatMap(part -> Stream.of(((FilePartition) part).files())).toList();
      boolean good =
          splits.stream().mapToLong(PartitionedFile::length).sum() > mostCopiedBytes
              && splits.stream().allMatch(split -> isLocal(split.toPath()))
              && areCached(splits)
              && holdPlainValues(splits, source);
      return good ? new InPlaceRdd(context, partitions, source) : null;
    } catch (Exception | LinkageError obstacle) {
      return null; // Copying names a bad file, and needs less of a vendor's Spark.
    }
  }

  /** What can be told before a scan's files are listed. */
  static boolean mayBeGood(FileIndex files, long mostCopiedBytes) {
    return files.sizeInBytes() > mostCopiedBytes
        && SparkCompat.callForList(files, "rootPaths").stream().allMatch(InPlaceForecast::isLocal);
  }

  private static boolean isLocal(Object path) {
    return "file".equals(((org.apache.hadoop.fs.Path) path).toUri().getScheme());
  }

  /** Spark lists the driver too. */
  private static boolean runsOnThisMachine(SparkContext context) throws IOException {
    if (context.isLocal()) {
      return true;
    }
    SparkExecutorInfo[] all = context.statusTracker().getExecutorInfos();
    for (String host : Stream.of(all).map(SparkExecutorInfo::host).distinct().toList()) {
      InetAddress address = InetAddress.getByName(host);
      if (!address.isLoopbackAddress() && NetworkInterface.getByInetAddress(address) == null) {
        return false;
      }
    }
    return all.length > 1;
  }

  /** A disk is much faster when it is read once and in order, as copying does. */
  private static boolean areCached(List<PartitionedFile> splits) throws IOException {
    int step = Math.max(1, splits.size() / SAMPLED_SPLITS);
    for (int number = 0; number < splits.size(); number += step) {
      PartitionedFile split = splits.get(number);
      try (FileChannel file = FileChannel.open(Path.of(split.pathUri().getPath()))) {
        long half = split.length() / 2;
        MappedByteBuffer sample =
            file.map(
                FileChannel.MapMode.READ_ONLY, split.start() + half, Math.min(half, SAMPLED_BYTES));
        boolean cached = sample.isLoaded();
        ThisJvm.unmap(sample);
        if (!cached) {
          return false;
        }
      }
    }
    return true;
  }

  /** By the first row group that it finds. */
  private static boolean holdPlainValues(List<PartitionedFile> splits, ListSource source)
      throws IOException {
    for (PartitionedFile split : splits.subList(0, Math.min(SAMPLED_SPLITS, splits.size()))) {
      List<ListColumn.Chunk> chunks = source.columnOf(split).chunks();
      if (!chunks.isEmpty()) {
        ColumnChunkMetaData chunk = chunks.get(0).metadata();
        return List.of(CompressionCodecName.SNAPPY, CompressionCodecName.UNCOMPRESSED)
                .contains(chunk.getCodec())
            && PageDecoder.hardlyShrinks(
                chunks.get(0).valueBytes(source.type()), chunk.getTotalSize());
      }
    }
    return true; // Row groups longer than many splits are no reason against it.
  }
}
