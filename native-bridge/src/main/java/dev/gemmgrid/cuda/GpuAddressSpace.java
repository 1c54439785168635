package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaEventDisableTiming;
import static org.bytedeco.cuda.global.cudart.cudaEventRecord;
import static org.bytedeco.cuda.global.cudart.cudaHostAlloc;
import static org.bytedeco.cuda.global.cudart.cudaHostAllocDefault;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDeviceToHost;
import static org.bytedeco.cuda.global.cudart.cudaStreamSynchronize;
import static org.bytedeco.cuda.global.cudart.cudaStreamWaitEvent;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Streams;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.cuda.memory.Region;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.Lane;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.Pointer;

/**
 * A GPU's memory, as shared with a library that works on the per-thread default stream. It sets
 * everything up at once, since loading a kernel or pinning memory can stall a running collective,
 * and lasts as long as the process, as the context does.
 */
public final class GpuAddressSpace implements AddressSpace {
  private static final Map<Gpu, GpuAddressSpace> ALL = new ConcurrentHashMap<>();
  private static final int CHANNELS = 8;
  private static final int PINNED_BYTES = 2 << 20;

  private final Context context;
  private final Kernel checksum;
  private final Gatherer gatherer;
  private final List<Channel> channels;
  private final AtomicInteger turn = new AtomicInteger();

  private GpuAddressSpace(Context context, Handles owner) {
    this.context = context;
    this.checksum = new Kernel(KernelSource.of("cuda/checksum.cu"));
    checksum.load(context, owner);
    this.gatherer = new Gatherer(context, owner);
    this.channels = Stream.generate(() -> new Channel(context, owner)).limit(CHANNELS).toList();
  }

  /** That of one of {@link Gpus#visible}. */
  public static GpuAddressSpace of(Gpu gpu) {
    Gpus.requireAny();
    return ALL.computeIfAbsent(
        gpu, key -> Handles.build(owner -> new GpuAddressSpace(new Context(key), owner)));
  }

  @Override
  public String gpuUuid() {
    return context.gpu().uuid();
  }

  @Override
  public void read(long address, byte[] target) {
    onChannel(
        channel -> {
          for (long at = 0; at < target.length; at += PINNED_BYTES) {
            int bytes = (int) Math.min(PINNED_BYTES, target.length - at);
            Pointer source = Pointers.at(address + at);
            runtime(
                "cudaMemcpyAsync",
                cudaMemcpyAsync(
                    channel.pinned, source, bytes, cudaMemcpyDeviceToHost, channel.stream));
            channel.finish().get(0, target, (int) at, bytes);
          }
        });
  }

  @Override
  public void copy(long source, long target, long bytes) {
    onChannel(
        channel -> {
          Region.of(target, bytes).copyFrom(Region.of(source, bytes)).enqueue(channel.stream);
          channel.finish();
        });
  }

  @Override
  public long[] checksums(long address, int rows, int rowBytes) {
    long[] checksums = new long[rows];
    int most = PINNED_BYTES / Long.BYTES;
    onChannel(
        channel -> {
          for (long first = 0; first < rows; first += most) {
            int count = (int) Math.min(most, rows - first);
            int blocks = 1 + (count - 1) / (Kernel.BLOCK_THREADS / Kernel.WARP_THREADS);
            // With unified addressing, a kernel can write straight into pinned memory.
            List<Long> arguments =
                List.of(
                    address + first * rowBytes,
                    (long) count,
                    (long) rowBytes / Integer.BYTES,
                    channel.pinned.address());
            new Kernel.Call(checksum, blocks, arguments).enqueue(channel.stream);
            channel.finish().asLongBuffer().get(checksums, (int) first, count);
          }
        });
    return checksums;
  }

  Gatherer gatherer() {
    return gatherer;
  }

  private void onChannel(Consumer<Channel> work) {
    Channel channel = channels.get(Math.floorMod(turn.getAndIncrement(), CHANNELS));
    synchronized (channel) {
      context.bind();
      runtime("cudaEventRecord", cudaEventRecord(channel.handedOver, Streams.perThread()));
      runtime("cudaStreamWaitEvent", cudaStreamWaitEvent(channel.stream, channel.handedOver, 0));
      work.accept(channel);
    }
  }

  /** A stream and some pinned memory, for one call at a time. */
  private static final class Channel {
    final CUstream_st stream;
    final CUevent_st handedOver;
    final Pointer pinned = new Pointer();
    private final ByteBuffer bytes;

    Channel(Context context, Handles owner) {
      stream = context.newStream(Lane.UPLOAD, owner);
      handedOver = context.newEvent(cudaEventDisableTiming, owner);
      runtime("cudaHostAlloc", cudaHostAlloc(pinned, PINNED_BYTES, cudaHostAllocDefault));
      owner.own(pinned, cudart::cudaFreeHost);
      bytes =
          new BytePointer(Pointers.at(pinned.address()))
              .capacity(PINNED_BYTES)
              .asByteBuffer()
              .order(ByteOrder.nativeOrder());
    }

    /** Returns the pinned memory. It needs no deadline: this stream never waits for a rank. */
    ByteBuffer finish() {
      runtime("cudaStreamSynchronize", cudaStreamSynchronize(stream));
      return bytes;
    }
  }
}
