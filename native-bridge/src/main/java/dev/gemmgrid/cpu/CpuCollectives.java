package dev.gemmgrid.cpu;

import dev.gemmgrid.cpu.memory.CellArray;
import dev.gemmgrid.cpu.memory.HeapMemory;
import dev.gemmgrid.program.Buffer.View;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Op.Message;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Collectives for a {@link CpuDevice}, as direct messages between the members, since a hop costs
 * far more than a copy. Each cell is summed by one rank, which adds the others' values to its own
 * in rank order, so the bits are the same on every rank and in every run.
 */
public final class CpuCollectives implements Collectives {
  private static final int MESSAGE_BYTES = 8 << 20;
  private static final int RECEIPT_BYTES = 1;

  /** What becomes of the cells that arrive. */
  private interface Arrival {
    void apply(CellArray cells, int first, ByteBuffer values);
  }

  private final Transport transport;
  private final int rank;
  private final AtomicBoolean aborted = new AtomicBoolean();

  public CpuCollectives(Transport transport, int rank, int ranks) {
    this.transport = transport;
    this.rank = Objects.checkIndex(rank, ranks);
  }

  @Override
  public void prepare(List<Group> groups, Workspace workspace, Watch watch) {}

  @Override
  public void start(Op.Communication op, Workspace workspace, Watch watch) {
    check();
    var call = new Call(((CpuWorkspace) workspace).memory(), watch);
    if (op instanceof Op.Exchange exchange) {
      call.transfer(exchange.sends(), exchange.receives(), CellArray::set);
    } else if (op instanceof Op.Broadcast broadcast) {
      call.broadcast(broadcast);
    } else if (op instanceof Op.AllGather gather) {
      call.allGather(gather.group(), gather::share);
    } else if (op instanceof Op.ReduceScatter scatter) {
      call.reduceScatter(scatter.group(), scatter::share);
    } else {
      call.allReduce((Op.AllReduce) op);
    }
  }

  @Override
  public void check() {
    if (aborted.get()) {
      throw new DeviceException("The communicator of rank " + rank + " has been aborted");
    }
  }

  @Override
  public void abort() {
    if (!aborted.getAndSet(true)) {
      transport.close();
    }
  }

  /** What the message number {@code round} of a view holds; nothing once all has gone. */
  private static View piece(View view, long round) {
    long most = MESSAGE_BYTES / view.type().bytes();
    return view.cells(
        Math.min(view.cells(), round * most), Math.min(view.cells(), (round + 1) * most));
  }

  private static IntStream peersOnlyIn(List<Message> these, List<Message> those) {
    return these.stream()
        .mapToInt(Message::peer)
        .filter(peer -> those.stream().noneMatch(other -> other.peer() == peer));
  }

  /** One operation in progress. */
  private final class Call {
    private final HeapMemory memory;
    private final Watch watch;

    Call(HeapMemory memory, Watch watch) {
      this.memory = memory;
      this.watch = watch;
    }

    void broadcast(Op.Broadcast op) {
      if (op.self() == op.root()) {
        transfer(withOthers(op.group(), member -> op.data()), List.of(), CellArray::set);
      } else {
        transfer(
            List.of(), List.of(new Message(op.group().rank(op.root()), op.data())), CellArray::set);
      }
    }

    void allGather(Group group, IntFunction<View> share) {
      View mine = share.apply(group.indexOf(rank));
      transfer(withOthers(group, member -> mine), withOthers(group, share), CellArray::set);
    }

    void reduceScatter(Group group, IntFunction<View> share) {
      View mine = share.apply(group.indexOf(rank));
      transfer(withOthers(group, share), withOthers(group, member -> mine), CellArray::add);
    }

    void allReduce(Op.AllReduce op) {
      long count = op.data().cells();
      int members = op.group().size();
      IntFunction<View> share =
          member -> op.data().cells(count * member / members, count * (member + 1) / members);
      reduceScatter(op.group(), share);
      allGather(op.group(), share);
    }

    void transfer(List<Message> sends, List<Message> receives, Arrival arrival) {
      long longest =
          Stream.concat(sends.stream(), receives.stream())
              .mapToLong(message -> message.view().bytes())
              .max()
              .orElse(0);
      for (long round = 0; round * MESSAGE_BYTES < longest; round++) {
        for (Message message : sends) {
          send(message.peer(), piece(message.view(), round));
        }
        for (Message message : receives) {
          receive(message.peer(), piece(message.view(), round), arrival);
        }
      }
      // Without receipts, a rank that only sends could run ahead until its messages fill the heap.
      peersOnlyIn(receives, sends).forEach(peer -> transport.send(peer, new byte[RECEIPT_BYTES]));
      peersOnlyIn(sends, receives).forEach(peer -> nextMessage(peer, RECEIPT_BYTES));
    }

    private List<Message> withOthers(Group group, IntFunction<View> viewOfMember) {
      return IntStream.range(0, group.size())
          .mapToObj(member -> new Message(group.rank(member), viewOfMember.apply(member)))
          .filter(message -> message.peer() != rank && !message.view().isEmpty())
          .toList();
    }

    private void send(int peer, View view) {
      if (!view.isEmpty()) {
        watch.check();
        byte[] message = new byte[(int) view.bytes()];
        memory.cells(view).get(HeapMemory.index(view, 0), wrap(message));
        transport.send(peer, message);
        watch.progress();
      }
    }

    private void receive(int peer, View view, Arrival arrival) {
      if (!view.isEmpty()) {
        arrival.apply(
            memory.cells(view), HeapMemory.index(view, 0), wrap(nextMessage(peer, view.bytes())));
      }
    }

    private byte[] nextMessage(int peer, long bytes) {
      var arrived = new AtomicReference<byte[]>();
      watch.await(
          "a message from rank " + peer,
          () -> {
            check();
            arrived.set(transport.poll(peer));
            return arrived.get() != null;
          });
      byte[] message = Objects.requireNonNull(arrived.get());
      if (message.length != bytes) {
        throw new DeviceException(
            "Rank "
                + rank
                + " expected "
                + bytes
                + " bytes from rank "
                + peer
                + " and got "
                + message.length);
      }
      return message;
    }

    private static ByteBuffer wrap(byte[] message) {
      return ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
    }
  }
}
