package dev.gemmgrid.cluster;

import java.io.Serializable;
import org.apache.spark.storage.BlockManagerId;

/** What ranks tell each other as they connect. Only the first has an NCCL id. */
@SuppressWarnings("ArrayRecordComponent")
record Greeting(int rank, BlockManagerId place, byte[] ncclId) implements Serializable {}
