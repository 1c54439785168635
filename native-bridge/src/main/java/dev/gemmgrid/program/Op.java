package dev.gemmgrid.program;

import java.util.List;

/** One step of a program. What it reads and writes decides what it must wait for. */
public sealed interface Op {
  Lane lane();

  default List<View> reads() {
    return List.of();
  }

  default List<View> writes() {
    return List.of();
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

  /** Stores a view as the given rows and columns of the result; padding columns are dropped. */
  record Download(View source, Indices rows, Indices cols) implements Op {
    @Override
    public Lane lane() {
      return Lane.DOWNLOAD;
    }

    @Override
    public List<View> reads() {
      return List.of(source);
    }
  }

  /** C = op(A) op(B), plus the old C if {@code accumulate}. No size is zero. */
  record Gemm(View a, boolean transposeA, View b, boolean transposeB, View c, boolean accumulate)
      implements Op {
    public Gemm {
      long innerOfA = transposeA ? a.rows() : a.cols();
      if (innerOfA != (transposeB ? b.cols() : b.rows())
          || c.rows() != (transposeA ? a.cols() : a.rows())
          || c.cols() != (transposeB ? b.rows() : b.cols())) {
        throw new IllegalArgumentException("Shapes do not fit: " + a + ", " + b + ", " + c);
      }
    }

    /** The size of the summed axis. */
    public long inner() {
      return transposeA ? a.rows() : a.cols();
    }

    public double flops() {
      return 2.0 * c.cells() * inner();
    }

    @Override
    public Lane lane() {
      return Lane.MATH;
    }

    @Override
    public List<View> reads() {
      return accumulate ? List.of(a, b, c) : List.of(a, b);
    }

    @Override
    public List<View> writes() {
      return List.of(c);
    }
  }

  /** Sets a view to zero: the product over an empty inner axis. */
  record Zero(View target) implements Op {
    @Override
    public Lane lane() {
      return Lane.MATH;
    }

    @Override
    public List<View> writes() {
      return List.of(target);
    }
  }

  /**
   * Sets row i of {@code target} to row {@code rows.get(i)} of {@code source}, or to zeros for
   * {@link Indices#NONE}. It follows an exchange, and on the upload lane would hold back the next
   * upload until that exchange ends.
   */
  record GatherRows(View source, Indices rows, View target) implements Op {
    @Override
    public Lane lane() {
      return Lane.NETWORK;
    }

    @Override
    public List<View> reads() {
      return List.of(source);
    }

    @Override
    public List<View> writes() {
      return List.of(target);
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
  record Message(int peer, View view) {}

  /** Sends and receives at once, at most one message a peer each way. Only the peers take part. */
  record Exchange(List<Message> sends, List<Message> receives) implements Communication {
    @Override
    public List<View> reads() {
      return sends.stream().map(Message::view).toList();
    }

    @Override
    public List<View> writes() {
      return receives.stream().map(Message::view).toList();
    }

    @Override
    public long wireBytes() {
      return Math.max(
          reads().stream().mapToLong(View::bytes).sum(),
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
