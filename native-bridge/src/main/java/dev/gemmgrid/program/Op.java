package dev.gemmgrid.program;

import dev.gemmgrid.program.Buffer.View;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One step of a program. What it reads and writes decides what it must wait for. */
public sealed interface Op {
  Lane lane();

  default List<View> reads() {
    return List.of();
  }

  default List<View> writes() {
    return List.of();
  }

  /** What timelines call this kind of step. */
  default String name() {
    return getClass().getSimpleName();
  }

  /** A step that needs only the device. Each has a package under dev.gemmgrid.kernel. */
  non-sealed interface Compute extends Op {
    /** Each device switches over these, and so does not compile until it can run a new one. */
    enum Kind {
      GEMM,
      SPLIT_GEMM,
      ZERO,
      COPY,
      MAP,
      REDUCE,
      MERGE,
      ROUND,
      KEEP_BEST,
      LIST_PAIRS,
      FACTOR,
      SPARSE_PRODUCT,
      EXPAND,
      SIFT,
      ADD_LIST
    }

    /** What decides a step's time. */
    sealed interface Cost {
      /** The floating-point operations of a product. */
      default double flops() {
        return 0;
      }
    }

    /** The floating-point operations of a product whose operands have a type. */
    record Arithmetic(double flops, ElementType type, boolean tf32) implements Cost {}

    /** The operations of a product that looks up a row for each entry, and the bytes it reads. */
    record Gathering(double flops, double bytes) implements Cost {}

    /** The bytes that are read or written within the device. */
    record Traffic(double bytes) implements Cost {}

    Kind kind();

    default Cost cost() {
      return new Traffic(
          Stream.concat(reads().stream(), writes().stream()).mapToDouble(View::bytes).sum());
    }

    @Override
    default String name() {
      return getClass().getSimpleName().replace("Step", "");
    }
  }

  /**
   * A step that finds any number of rows. It runs again and again, and the host empties its list
   * after each run, until it has found all. A program with one has no {@link Download}.
   */
  interface Listing extends Compute {
    /** The number of the result that its rows are added to. */
    int matrix();

    View list();

    /** INT32: how many rows a run has listed, and then a cell that is 0 if it was the last. */
    View status();
  }

  /** Fills a view with cells that follow from the recording. */
  record Fill(Cells cells, View target) implements Op {
    /** As {@link Host.Reader}. */
    public interface Cells {
      void read(long firstCell, ByteBuffer chunk);
    }

    /** Of an INT32 or FP64 view, a cell at a time. Several threads ask for them. */
    public static Fill of(IntToDoubleFunction cells, View target) {
      int bytes = target.type().bytes();
      return new Fill(
          (first, chunk) -> {
            for (int at = 0; at < chunk.limit() / bytes; at++) {
              double cell = cells.applyAsDouble((int) first + at);
              if (bytes == Double.BYTES) {
                chunk.putDouble(at * bytes, cell);
              } else {
                chunk.putInt(at * bytes, (int) cell);
              }
            }
          },
          target);
    }

    @Override
    public Lane lane() {
      return Lane.UPLOAD;
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /** Fills a view with the given rows and columns of the host's matrix number {@code matrix}. */
  record Upload(int matrix, Indices rows, Indices cols, View target) implements Op {
    @Override
    public Lane lane() {
      return Lane.UPLOAD;
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /** Stores a view as the given rows and columns of a result; padding columns are dropped. */
  record Download(int matrix, View source, Indices rows, Indices cols) implements Op {
    @Override
    public Lane lane() {
      return Lane.DOWNLOAD;
    }

    @Override
    public List<View> reads() {
      return List.of(source);
    }
  }

  /** An operation that other ranks take part in. All share one lane, in one order on all ranks. */
  sealed interface Communication extends Op {
    /** What this rank sends or receives, whichever is more. */
    long wireBytes();

    @Override
    default Lane lane() {
      return Lane.NETWORK;
    }
  }

  /** A view that is not empty, and the other rank that it goes to or comes from. */
  record Message(int peer, View view) {
    private Message cutTo(int cells) {
      return new Message(peer, view.cells(0, cells));
    }
  }

  /**
   * Sends and receives at once, at most one message a peer each way. Only the peers take part.
   *
   * @param lengths INT32: how many of each message's cells cross, for the sends and then for the
   *     receives; null for all cells
   */
  record Exchange(List<Message> sends, List<Message> receives, @Nullable View lengths)
      implements Communication {
    public Exchange(List<Message> sends, List<Message> receives) {
      this(sends, receives, null);
    }

    /** What crosses, given the cells of {@code lengths}. */
    Exchange cutTo(int[] cells) {
      return new Exchange(cut(sends, cells, 0), cut(receives, cells, sends.size()));
    }

    private static List<Message> cut(List<Message> messages, int[] lengths, int first) {
      return IntStream.range(0, messages.size())
          .filter(at -> lengths[first + at] > 0)
          .mapToObj(at -> messages.get(at).cutTo(lengths[first + at]))
          .toList();
    }

    @Override
    public List<View> reads() {
      return Stream.concat(sends.stream().map(Message::view), Stream.ofNullable(lengths)).toList();
    }

    @Override
    public List<View> writes() {
      return receives.stream().map(Message::view).toList();
    }

    @Override
    public long wireBytes() {
      return Math.max(
          sends.stream().map(Message::view).mapToLong(View::bytes).sum(),
          writes().stream().mapToLong(View::bytes).sum());
    }
  }

  /** An operation in place on a view of one size, by all of a group of two ranks or more. */
  sealed interface Collective extends Communication {
    Group group();

    View data();

    /** The rows that belong to the group's member number {@code index}, of equal shares. */
    default View share(int index) {
      long rows = data().rows() / group().size();
      return data().rows(index * rows, rows);
    }

    @Override
    default List<View> reads() {
      return List.of(data());
    }

    @Override
    default List<View> writes() {
      return List.of(data());
    }

    @Override
    default long wireBytes() {
      return data().bytes() / group().size() * (group().size() - 1);
    }
  }

  /** Copies the view of the member number {@code root} to the others; this rank is {@code self}. */
  record Broadcast(Group group, int self, int root, View data) implements Collective {
    @Override
    public List<View> reads() {
      return self == root ? List.of(data) : List.of();
    }

    @Override
    public List<View> writes() {
      return self == root ? List.of() : List.of(data);
    }

    @Override
    public long wireBytes() {
      return data.bytes();
    }
  }

  /** Each member brings its share of the rows and leaves with all of them. */
  record AllGather(Group group, int self, View data) implements Collective {
    @Override
    public List<View> reads() {
      return List.of(share(self));
    }
  }

  /** Each member brings all rows and leaves with the sum of its share; the rest is undefined. */
  record ReduceScatter(Group group, int self, View data) implements Collective {}

  /** Each member leaves with the same sum of all members' views. */
  record AllReduce(Group group, View data) implements Collective {
    @Override
    public long wireBytes() {
      return 2 * Collective.super.wireBytes();
    }
  }
}
