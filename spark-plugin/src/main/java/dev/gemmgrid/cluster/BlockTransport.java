package dev.gemmgrid.cluster;

import dev.gemmgrid.cpu.Transport;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.spark.Blocks;
import java.util.List;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;

/** Carries the messages of ranks on the CPU as blocks, pushed to the receiver's block manager. */
final class BlockTransport implements Transport {
  private final Blocks mail;
  private final long epoch;
  private final int rank;
  private final List<BlockManagerId> places;
  private final long[] sent;
  private final long[] received;

  BlockTransport(Blocks mail, long epoch, int rank, List<BlockManagerId> places) {
    this.mail = mail;
    this.epoch = epoch;
    this.rank = rank;
    this.places = places;
    this.sent = new long[places.size()];
    this.received = new long[places.size()];
    // Messages may arrive after their communicator's abort. No other is in use during a bootstrap.
    mail.removeHere(name -> !name.startsWith(prefix(epoch)));
  }

  @Override
  public void send(int peer, byte[] message) {
    try {
      mail.send(places.get(peer), name(rank, peer, sent[peer]++), message);
    } catch (Exception failure) { // Scala throws checked exceptions undeclared.
      throw new DeviceException(
          "Rank %d cannot reach rank %d on executor %s: %s"
              .formatted(rank, peer, places.get(peer).executorId(), failure),
          failure);
    }
  }

  @Override
  public synchronized byte @Nullable [] poll(int peer) {
    String name = name(peer, rank, received[peer]);
    byte[] message = mail.get(name);
    if (message != null) {
      mail.remove(name, !Blocks.isHere(places.get(peer)));
      received[peer]++;
    }
    return message;
  }

  /** Drops what was sent but never taken. */
  @Override
  public void close() {
    for (int peer = 0; peer < places.size(); peer++) {
      byte[] unread;
      do {
        unread = poll(peer);
      } while (unread != null);
    }
  }

  private String name(int from, int to, long number) {
    return prefix(epoch) + from + "_" + to + "_" + number;
  }

  private static String prefix(long epoch) {
    return "mail_" + epoch + "_";
  }
}
