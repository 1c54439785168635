package dev.gemmgrid.program;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.stream.Stream;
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
        moved |= runOwnSteps(rank);
      }
      var waiting = new BitSet();
      for (int rank = 0; rank < ranks.size(); rank++) {
        moved |= communicate(rank, waiting);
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

  /** Runs all that a rank can do without the others. */
  private boolean runOwnSteps(int number) {
    Rank rank = ranks.get(number);
    boolean moved = false;
    for (Lane lane : Lane.values()) {
      for (Op op = rank.ready(lane);
          op != null && !(op instanceof Op.Communication);
          op = rank.ready(lane)) {
        rank.finish(lane, rank.earliestBegin(lane), speeds, number);
        moved = true;
      }
    }
    return moved;
  }

  /**
   * Runs a rank's next communication, if all that it is joined to have reached it. If not, those
   * that have are marked as waiting, so that a round looks at no party twice.
   */
  private boolean communicate(int rank, BitSet waiting) {
    if (waiting.get(rank)) {
      return false;
    }
    var party = new BitSet();
    party.set(rank);
    Queue<Integer> unvisited = new ArrayDeque<>(List.of(rank));
    double begin = 0;
    while (!unvisited.isEmpty()) {
      int member = unvisited.remove();
      Call call = ranks.get(member).call();
      if (call == null) {
        return false;
      }
      for (int peer : call.peers) {
        if (waiting.get(peer) || !call.matches(member, ranks.get(peer).call(), peer)) {
          waiting.or(party);
          return false;
        }
        if (!party.get(peer)) {
          party.set(peer);
          unvisited.add(peer);
        }
      }
      begin = Math.max(begin, ranks.get(member).earliestBegin(Lane.NETWORK));
    }
    for (int member : party.stream().toArray()) {
      ranks.get(member).finish(Lane.NETWORK, begin, speeds, member);
    }
    return true;
  }

  /** A communication that a rank has reached, indexed by its peers. */
  private static final class Call {
    private final Op.Communication op;
    private final Map<Integer, Long> sent = new HashMap<>();
    private final Map<Integer, Long> received = new HashMap<>();
    private final int[] peers;

    Call(Op.Communication op) {
      this.op = op;
      if (op instanceof Op.Exchange exchange) {
        exchange.sends().forEach(m -> sent.merge(m.peer(), m.view().bytes(), Long::sum));
        exchange.receives().forEach(m -> received.merge(m.peer(), m.view().bytes(), Long::sum));
        peers =
            Stream.concat(sent.keySet().stream(), received.keySet().stream())
                .mapToInt(peer -> peer)
                .toArray();
      } else {
        peers = ((Op.Collective) op).group().ranks().toArray();
      }
    }

    boolean matches(int me, @Nullable Call theirs, int peer) {
      if (theirs == null || op.getClass() != theirs.op.getClass()) {
        return false;
      } else if (op instanceof Op.Collective a && theirs.op instanceof Op.Collective b) {
        return a.group().equals(b.group())
            && a.data().bytes() == b.data().bytes()
            && !(a instanceof Op.Broadcast x
                && b instanceof Op.Broadcast y
                && x.root() != y.root());
      }
      return Objects.equals(sent.get(peer), theirs.received.get(me))
          && Objects.equals(received.get(peer), theirs.sent.get(me));
    }
  }

  private static final class Rank {
    private final Program program;
    private final Timeline.Span[] spans;
    private final Map<Lane, Queue<Integer>> queues = new EnumMap<>(Lane.class);
    private final Map<Lane, Double> freeAt = new EnumMap<>(Lane.class);
    private @Nullable Call call;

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

    /** The communication that the network lane is ready for, if any. */
    @Nullable Call call() {
      if (call == null && ready(Lane.NETWORK) instanceof Op.Communication next) {
        call = new Call(next);
      }
      return call;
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
      if (lane == Lane.NETWORK) {
        call = null;
      }
    }
  }
}
