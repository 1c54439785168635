package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyHostToDevice;
import static org.bytedeco.cuda.global.cudart.cudaStreamSynchronize;

import dev.gemmgrid.cuda.context.Context;
import dev.gemmgrid.cuda.context.Streams;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Gpus;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.cuda.memory.Channels;
import dev.gemmgrid.cuda.memory.PinnedBuffer;
import dev.gemmgrid.cuda.memory.Region;
import dev.gemmgrid.cuda.memory.SlabPool;
import dev.gemmgrid.cuda.nvrtc.Kernel;
import dev.gemmgrid.cuda.nvrtc.KernelSource;
import dev.gemmgrid.cuda.storage.CufileReader;
import dev.gemmgrid.program.AddressSpace;
import dev.gemmgrid.program.MemoryPool;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.Pointer;
import org.jspecify.annotations.Nullable;

/**
 * A GPU's memory, as shared with a library that works on the per-thread default stream. It sets
 * everything up at once, since loading a kernel or pinning memory can stall a running collective,
 * and lasts as long as the process, as the context does.
 */
public final class GpuAddressSpace implements AddressSpace {
  /** A slab on the device. It stays in the processor's last cache on its way there. */
  private static final int STAGING_BYTES = 4 << 20;

  private static final int MOST_STAGINGS = 64;
  private static final Map<Gpu, GpuAddressSpace> ALL = new ConcurrentHashMap<>();

  private final Context context;
  private final Channels channels;
  private final Kernel checksum = new Kernel(KernelSource.of("cuda/checksum.cu"));
  private final Gatherer gatherer;
  private final CufileReader files;
  private final Queue<PinnedBuffer> stagings = new ConcurrentLinkedQueue<>();

  private GpuAddressSpace(Context context, Handles owner) {
    this.context = context;
    this.channels = Channels.of(context);
    checksum.load(context, owner);
    this.gatherer = new Gatherer(context, owner);
    this.files = new CufileReader(context, this, owner);
    int count = Math.min(MOST_STAGINGS, Runtime.getRuntime().availableProcessors());
    var pinned = PinnedBuffer.allocate(context, count * STAGING_BYTES, owner);
    IntStream.range(0, count).forEach(part -> stagings.add(pinned.piece(part, STAGING_BYTES)));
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
  public @Nullable MemoryPool pool() {
    return SlabPool.of(context);
  }

  @Override
  public @Nullable Staging staging() {
    PinnedBuffer pinned = stagings.poll();
    if (pinned == null) {
      return null;
    }
    pinned.bytes().clear();
    return new Staging() {
      @Override
      public ByteBuffer bytes() {
        return pinned.bytes();
      }

      @Override
      public void sendTo(long address) {
        context.bind();
        Pointer source = Pointers.at(pinned.address());
        int size = bytes().position();
        CUstream_st stream = Streams.perThread();
        runtime(
            "cudaMemcpyAsync",
            cudaMemcpyAsync(Pointers.at(address), source, size, cudaMemcpyHostToDevice, stream));
        runtime("cudaStreamSynchronize", cudaStreamSynchronize(stream));
      }

      @Override
      public void close() {
        stagings.add(pinned);
      }
    };
  }

  @Override
  public DirectFile open(Path file, boolean evenThroughHost) {
    return files.open(file, evenThroughHost);
  }

  @Override
  public void read(long address, ByteBuffer target) {
    channels.read(address, target);
  }

  @Override
  public void copy(long source, long target, long bytes) {
    channels.use(
        channel -> {
          Region.of(target, bytes).copyFrom(Region.of(source, bytes)).enqueue(channel.stream());
          channel.finish();
        });
  }

  @Override
  public long[] checksums(long address, int rows, int rowBytes) {
    long[] checksums = new long[rows];
    int most = Channels.PINNED_BYTES / Long.BYTES;
    channels.use(
        channel -> {
          for (long first = 0; first < rows; first += most) {
            int count = (int) Math.min(most, rows - first);
            // With unified addressing, a kernel can write straight into pinned memory.
            List<Long> arguments =
                List.of(
                    address + first * rowBytes,
                    (long) count,
                    (long) rowBytes / Integer.BYTES,
                    channel.pinned().address());
            new Kernel.Call(checksum, (int) Kernel.blocksForWarps(count), arguments)
                .enqueue(channel.stream());
            channel.finish().asLongBuffer().get(checksums, (int) first, count);
          }
        });
    return checksums;
  }

  Gatherer gatherer() {
    return gatherer;
  }
}
