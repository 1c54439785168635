package dev.gemmgrid.cuda.memory;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cudart.cudaMemcpy2DAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemcpyDeviceToDevice;
import static org.bytedeco.cuda.global.cudart.cudaMemset2DAsync;
import static org.bytedeco.cuda.global.cudart.cudaMemsetAsync;

import dev.gemmgrid.cuda.context.Launch;
import dev.gemmgrid.cuda.loader.Pointers;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.javacpp.Pointer;

/** Rows of device memory, {@code width} bytes each, that begin {@code pitch} bytes apart. */
public record Region(long address, long width, long height, long pitch) {
  /** The most that CUDA's copies of rows take. */
  public static final long LARGEST_PITCH = Integer.MAX_VALUE;

  public static Region of(long address, long bytes) {
    return new Region(address, bytes, 1, bytes);
  }

  public Launch clear() {
    return new Clear(this);
  }

  public Launch copyFrom(Region source) {
    return new Transfer(source, this);
  }

  private boolean isContiguous() {
    return height == 1 || width == pitch;
  }

  private record Clear(Region target) implements Launch {
    @Override
    public void enqueue(CUstream_st stream) {
      Pointer to = Pointers.at(target.address);
      runtime(
          "cudaMemsetAsync",
          target.isContiguous()
              ? cudaMemsetAsync(to, 0, target.width * target.height, stream)
              : cudaMemset2DAsync(to, target.pitch, 0, target.width, target.height, stream));
    }
  }

  private record Transfer(Region source, Region target) implements Launch {
    @Override
    public void enqueue(CUstream_st stream) {
      Pointer from = Pointers.at(source.address);
      Pointer to = Pointers.at(target.address);
      int kind = cudaMemcpyDeviceToDevice;
      runtime(
          "cudaMemcpyAsync",
          source.isContiguous() && target.isContiguous()
              ? cudaMemcpyAsync(to, from, target.width * target.height, kind, stream)
              : cudaMemcpy2DAsync(
                  to, target.pitch, from, source.pitch, target.width, target.height, kind, stream));
    }
  }
}
