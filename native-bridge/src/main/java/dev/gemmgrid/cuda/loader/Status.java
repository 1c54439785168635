package dev.gemmgrid.cuda.loader;

import static org.bytedeco.cuda.global.cublas.CUBLAS_STATUS_SUCCESS;
import static org.bytedeco.cuda.global.cublas.cublasLtGetStatusString;
import static org.bytedeco.cuda.global.cudart.CUDA_SUCCESS;
import static org.bytedeco.cuda.global.cudart.cuGetErrorString;
import static org.bytedeco.cuda.global.cudart.cudaErrorNotReady;
import static org.bytedeco.cuda.global.cudart.cudaGetErrorString;
import static org.bytedeco.cuda.global.cudart.cudaGetLastError;
import static org.bytedeco.cuda.global.cudart.cudaSuccess;

import dev.gemmgrid.program.DeviceException;
import org.bytedeco.javacpp.BytePointer;

/** Turns the result codes of CUDA's libraries into exceptions. */
public final class Status {
  private Status() {}

  public static void runtime(String call, int status) {
    if (status != cudaSuccess) {
      // Cleared, or the next user of CUDA on this thread would take the error for its own.
      cudaGetLastError();
      throw failure(call, status, cudaGetErrorString(status));
    }
  }

  /** For the queries of streams and events, to which "not yet" is no failure. */
  public static boolean ready(String call, int status) {
    if (status == cudaErrorNotReady) {
      return false;
    }
    runtime(call, status);
    return true;
  }

  public static void driver(String call, int status) {
    if (status != CUDA_SUCCESS) {
      var text = new BytePointer();
      cuGetErrorString(status, text);
      throw failure(call, status, text);
    }
  }

  public static void cublas(String call, int status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
      throw failure(call, status, cublasLtGetStatusString(status));
    }
  }

  static DeviceException failure(String call, int status, BytePointer text) {
    return new DeviceException(call + " failed: " + Pointers.text(text) + " (code " + status + ")");
  }
}
