package dev.gemmgrid.spark.compat;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.spark.network.BlockTransferService;
import org.apache.spark.network.buffer.NioManagedBuffer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.io.ChunkedByteBuffer;
import scala.Option;
import scala.reflect.ClassTag;

/**
 * As {@link SparkCompat}, for arrays in block managers. From Spark 4.3 on, these calls also take a
 * replica's checksum and whether to verify it, and are given their defaults: none, and no.
 */
public final class StorageCompat {
  private static final StorageLevel LEVEL = StorageLevel.MEMORY_AND_DISK_SER();
  private static final ClassTag<byte[]> TYPE = SparkCompat.classTag(byte[].class);

  private StorageCompat() {}

  /** Stores a block of which the driver is not told, and says whether there was room. */
  public static boolean put(BlockManager manager, BlockId block, byte[] bytes) {
    var buffer = new ChunkedByteBuffer(ByteBuffer.wrap(bytes));
    try {
      return manager.putBytes(block, buffer, LEVEL, /* tellMaster= */ false, TYPE);
    } catch (NoSuchMethodError spark43) {
      return (Boolean)
          SparkCompat.call(
              manager, "putBytes", block, buffer, LEVEL, false, Option.empty(), false, TYPE);
    }
  }

  /** Returns once another executor has stored the block. */
  public static void upload(BlockManager manager, BlockManagerId to, BlockId block, byte[] bytes)
      throws IOException {
    BlockTransferService service = manager.blockTransferService();
    var buffer = new NioManagedBuffer(ByteBuffer.wrap(bytes));
    try {
      service.uploadBlockSync(to.host(), to.port(), to.executorId(), block, buffer, LEVEL, TYPE);
    } catch (NoSuchMethodError spark43) {
      SparkCompat.call(
          service,
          "uploadBlockSync",
          to.host(),
          to.port(),
          to.executorId(),
          block,
          buffer,
          LEVEL,
          TYPE,
          Option.empty(),
          false);
    }
  }
}
