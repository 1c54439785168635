package dev.gemmgrid.cuda.context;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaDevAttrMultiProcessorCount;
import static org.bytedeco.cuda.global.cudart.cudaDeviceGetAttribute;
import static org.bytedeco.cuda.global.cudart.cudaDeviceGetStreamPriorityRange;
import static org.bytedeco.cuda.global.cudart.cudaErrorMemoryAllocation;
import static org.bytedeco.cuda.global.cudart.cudaEventCreateWithFlags;
import static org.bytedeco.cuda.global.cudart.cudaGetLastError;
import static org.bytedeco.cuda.global.cudart.cudaMalloc;
import static org.bytedeco.cuda.global.cudart.cudaMemGetInfo;
import static org.bytedeco.cuda.global.cudart.cudaSetDevice;
import static org.bytedeco.cuda.global.cudart.cudaStreamCreateWithPriority;
import static org.bytedeco.cuda.global.cudart.cudaStreamNonBlocking;

import dev.gemmgrid.cuda.loader.Diagnosis;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.Handles;
import dev.gemmgrid.program.DeviceException;
import dev.gemmgrid.program.Lane;
import java.util.Locale;
import org.bytedeco.cuda.cudart.CUevent_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.SizeTPointer;

/** A GPU's primary context, which other libraries in the process share, and what is made in it. */
public record Context(Gpu gpu) {
  /** CUDA's current device is a property of the thread, and ours come from pools. */
  public void bind() {
    int status = cudaSetDevice(gpu.ordinal());
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw new DeviceException(Diagnosis.ofFullGpu(gpu));
    }
    runtime("cudaSetDevice", status);
  }

  /** Never throws, so that the clean-up after a lost context still runs to its end. */
  public void bindForCleanUp() {
    cudaSetDevice(gpu.ordinal());
  }

  public long freeBytes() {
    bind();
    try (var free = new SizeTPointer(1);
        var total = new SizeTPointer(1)) {
      runtime("cudaMemGetInfo", cudaMemGetInfo(free, total));
      return free.get();
    }
  }

  public int sms() {
    return attribute(cudaDevAttrMultiProcessorCount);
  }

  /** The address of new device memory, a multiple of 256. */
  public long allocate(long bytes, Handles owner) {
    bind();
    var memory = new Pointer();
    int status = cudaMalloc(memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw tooLittleMemory(bytes);
    }
    runtime("cudaMalloc", status);
    return owner.own(memory, cudart::cudaFree).address();
  }

  public DeviceException tooLittleMemory(long needed) {
    return new DeviceException(
        String.format(
            Locale.ROOT,
            "Too little memory on GPU %d (%s): %,d bytes needed, %,d free",
            gpu.ordinal(),
            gpu.name(),
            needed,
            freeBytes()));
  }

  /** The network's has priority, so that its small kernels need not wait for a GEMM to end. */
  public CUstream_st newStream(Lane lane, Handles owner) {
    bind();
    int[] lowest = new int[1];
    int[] highest = new int[1];
    runtime("cudaDeviceGetStreamPriorityRange", cudaDeviceGetStreamPriorityRange(lowest, highest));
    int priority = lane == Lane.NETWORK ? highest[0] : lowest[0];
    var stream = new CUstream_st();
    runtime(
        "cudaStreamCreate", cudaStreamCreateWithPriority(stream, cudaStreamNonBlocking, priority));
    return owner.own(stream, cudart::cudaStreamDestroy);
  }

  public CUevent_st newEvent(int flags, Handles owner) {
    bind();
    var event = new CUevent_st();
    runtime("cudaEventCreate", cudaEventCreateWithFlags(event, flags));
    return owner.own(event, cudart::cudaEventDestroy);
  }

  private int attribute(int attribute) {
    int[] value = new int[1];
    runtime("cudaDeviceGetAttribute", cudaDeviceGetAttribute(value, attribute, gpu.ordinal()));
    return value[0];
  }
}
