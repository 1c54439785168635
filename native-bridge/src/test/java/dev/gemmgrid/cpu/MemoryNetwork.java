package dev.gemmgrid.cpu;

import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Transports between the threads of one JVM. */
final class MemoryNetwork {
  private record Link(int from, int to) {}

  private final Map<Link, Queue<byte[]>> queues = new ConcurrentHashMap<>();
  private final Set<Integer> closed = ConcurrentHashMap.newKeySet();
  private final AtomicInteger largestMessage = new AtomicInteger();

  Transport transport(int rank) {
    return new Transport() {
      @Override
      public void send(int peer, byte[] message) {
        largestMessage.accumulateAndGet(message.length, Math::max);
        queue(rank, peer).add(message);
      }

      @Override
      public byte[] poll(int peer) {
        return queue(peer, rank).poll();
      }

      @Override
      public void close() {
        closed.add(rank);
      }
    };
  }

  int largestMessage() {
    return largestMessage.get();
  }

  int undelivered() {
    return queues.values().stream().mapToInt(Queue::size).sum();
  }

  Set<Integer> closedRanks() {
    return closed;
  }

  private Queue<byte[]> queue(int from, int to) {
    return queues.computeIfAbsent(new Link(from, to), link -> new ConcurrentLinkedQueue<>());
  }
}
