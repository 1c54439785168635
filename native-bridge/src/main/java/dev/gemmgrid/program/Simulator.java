package dev.gemmgrid.program;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Plays the programs of all ranks under a cost model, with no device. Nothing is buffered: a
 * communication begins only when all that take part have reached it, as NCCL may demand.
 */
public final class Simulator {
  /** Thrown when ranks wait for each other for good. */
  public static final class DeadlockException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    DeadlockException(String message) {
      super(message);
    }
  }

  private final List<Rank> ranks;
  private final Speeds speeds;

  private Simulator(List<Program> programs, Speeds speeds) {
    this.ranks = programs.stream().map(Rank::new).toList();
    this.speeds = speeds;
  }

  /** One timeline a rank. */
  public static List<Timeline> run(List<Program> programs, Speeds speeds) {
    return new Simulator(programs, speeds).run();
  }

  private List<Timeline> run() {
    boolean moved = true;
    while (moved) {
      moved = false;
      for (int rank = 0; rank < ranks.size(); rank++) {
        for (Lane lane : Lane.values()) {
          while (advance(rank, lane)) {
            moved = true;
          }
        }
      }
    }
    List<String> stuck = new ArrayList<>();
    for (int rank = 0; rank < ranks.size(); rank++) {
      Integer next = ranks.get(rank).queue(Lane.NETWORK).peek();
      if (next != null) {
        stuck.add("rank " + rank + " at step " + next + ", " + ranks.get(rank).op(next));
      }
    }
    if (!stuck.isEmpty()) {
      throw new DeadlockException("Deadlock: " + String.join("; ", stuck));
    }
    return ranks.stream().map(rank -> new Timeline(List.of(rank.spans))).toList();
  }

  private boolean advance(int rank, Lane lane) {
    Set<Integer> party = new LinkedHashSet<>(List.of(rank));
    Queue<Integer> unvisited = new ArrayDeque<>(party);
    double begin = 0;
    while (!unvisited.isEmpty()) {
      int member = unvisited.remove();
      Op op = ranks.get(member).ready(lane);
      if (op == null) {
        return false;
      }
      for (int peer : peers(op).toArray()) {
        if (!matches(op, member, ranks.get(peer).ready(lane), peer)) {
          return false;
        }
        if (party.add(peer)) {
          unvisited.add(peer);
        }
      }
      begin = Math.max(begin, ranks.get(member).earliestBegin(lane));
    }
    for (int member : party) {
      ranks.get(member).finish(lane, begin, speeds, member);
    }
    return true;
  }

  private static IntStream peers(Op op) {
    if (op instanceof Op.Exchange exchange) {
      return IntStream.concat(
          exchange.sends().stream().mapToInt(Op.Message::peer),
          exchange.receives().stream().mapToInt(Op.Message::peer));
    }
    return op instanceof Op.Collective collective ? collective.group().ranks() : IntStream.empty();
  }

  private static boolean matches(Op mine, int me, @Nullable Op theirs, int peer) {
    if (mine instanceof Op.Exchange a && theirs instanceof Op.Exchange b) {
      return bytesFor(a.sends(), peer) == bytesFor(b.receives(), me)
          && bytesFor(a.receives(), peer) == bytesFor(b.sends(), me);
    }
    return mine instanceof Op.Collective a
        && theirs instanceof Op.Collective b
        && a.getClass() == b.getClass()
        && a.group().equals(b.group())
        && a.data().bytes() == b.data().bytes()
        && !(a instanceof Op.Broadcast x && b instanceof Op.Broadcast y && x.root() != y.root());
  }

  private static long bytesFor(List<Op.Message> messages, int peer) {
    return messages.stream().filter(m -> m.peer() == peer).mapToLong(m -> m.view().bytes()).sum();
  }

  private static final class Rank {
    private final Program program;
    private final Timeline.Span[] spans;
    private final Map<Lane, Queue<Integer>> queues = new EnumMap<>(Lane.class);
    private final Map<Lane, Double> freeAt = new EnumMap<>(Lane.class);

    Rank(Program program) {
      this.program = program;
      this.spans = new Timeline.Span[program.steps().size()];
      for (int step = 0; step < spans.length; step++) {
        queue(op(step).lane()).add(step);
      }
    }

    Queue<Integer> queue(Lane lane) {
      return queues.computeIfAbsent(lane, unused -> new ArrayDeque<>());
    }

    Op op(int step) {
      return program.steps().get(step).op();
    }

    /** The next operation of a lane, if all that it waits for has ended. */
    @Nullable Op ready(Lane lane) {
      Integer step = queue(lane).peek();
      boolean ready =
          step != null
              && program.steps().get(step).waits().stream().allMatch(w -> spans[w] != null);
      return ready ? op(queue(lane).element()) : null;
    }

    double earliestBegin(Lane lane) {
      return program.steps().get(queue(lane).element()).waits().stream()
          .mapToDouble(wait -> spans[wait].end())
          .reduce(freeAt.getOrDefault(lane, 0.0), Math::max);
    }

    void finish(Lane lane, double begin, Speeds speeds, int rank) {
      int step = queue(lane).remove();
      spans[step] = Timeline.Span.of(op(step), begin, begin + speeds.seconds(op(step), rank));
      freeAt.put(lane, spans[step].end());
    }
  }
}
