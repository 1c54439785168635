package dev.gemmgrid.cuda;

import static dev.gemmgrid.cuda.Status.driver;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.bytedeco.cuda.global.cudart.cuLaunchKernel;
import static org.bytedeco.cuda.global.cudart.cuModuleGetFunction;
import static org.bytedeco.cuda.global.cudart.cuModuleLoadData;
import static org.bytedeco.cuda.global.nvrtc.NVRTC_SUCCESS;
import static org.bytedeco.cuda.global.nvrtc.nvrtcCompileProgram;
import static org.bytedeco.cuda.global.nvrtc.nvrtcCreateProgram;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetCUBIN;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetCUBINSize;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetErrorString;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetProgramLog;
import static org.bytedeco.cuda.global.nvrtc.nvrtcGetProgramLogSize;

import dev.gemmgrid.program.DeviceException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;
import org.bytedeco.cuda.cudart.CUfunc_st;
import org.bytedeco.cuda.cudart.CUmod_st;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.cudart;
import org.bytedeco.cuda.global.nvrtc;
import org.bytedeco.cuda.nvrtc._nvrtcProgram;
import org.bytedeco.javacpp.BytePointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.PointerPointer;
import org.bytedeco.javacpp.SizeTPointer;

/**
 * A kernel of our own, compiled by NVRTC from the resource of its name. It becomes machine code and
 * not PTX, which a driver older than NVRTC would refuse.
 */
final class Kernel {
  /** The size of a grid in blocks, or of a block in threads. */
  record Extent(int x, int y) {}

  private final CUfunc_st function = new CUfunc_st();

  Kernel(String name, Context context, Handles owner) {
    context.bind();
    var module = new CUmod_st();
    try (var scratch = new Handles()) {
      driver(
          "cuModuleLoadData",
          cuModuleLoadData(module, compile(name + ".cu", context.architecture(), scratch)));
    } catch (LinkageError failure) {
      throw new DeviceException("NVRTC is not available: " + Diagnosis.ofLoading(failure), failure);
    }
    owner.own(module, cudart::cuModuleUnload);
    driver("cuModuleGetFunction", cuModuleGetFunction(function, module, name));
  }

  /** Every parameter of the kernel must be a pointer or a 64-bit integer. */
  void launch(Extent grid, Extent block, CUstream_st stream, long... arguments) {
    try (var values = new LongPointer(arguments);
        var addresses = new PointerPointer<>(arguments.length)) {
      for (int i = 0; i < arguments.length; i++) {
        addresses.put(i, Pointers.at(values.address() + (long) i * Long.BYTES));
      }
      driver(
          "cuLaunchKernel",
          cuLaunchKernel(
              function, grid.x, grid.y, 1, block.x, block.y, 1, 0, stream, addresses, null));
    }
  }

  private static BytePointer compile(String file, String architecture, Handles scratch) {
    var program = new _nvrtcProgram();
    PointerPointer<?> noHeaders = null;
    check(
        "nvrtcCreateProgram",
        nvrtcCreateProgram(
            program,
            scratch.own(new BytePointer(source(file))),
            scratch.own(new BytePointer(file)),
            0,
            noHeaders,
            noHeaders));
    scratch.own(program, nvrtc::nvrtcDestroyProgram);
    var options = scratch.own(new PointerPointer<>("--gpu-architecture=" + architecture));
    var size = scratch.own(new SizeTPointer(1));
    if (nvrtcCompileProgram(program, 1, options) != NVRTC_SUCCESS) {
      check("nvrtcGetProgramLogSize", nvrtcGetProgramLogSize(program, size));
      var log = scratch.own(new BytePointer(size.get()));
      check("nvrtcGetProgramLog", nvrtcGetProgramLog(program, log));
      throw new DeviceException(
          "NVRTC could not compile "
              + file
              + " for "
              + architecture
              + ": "
              + Pointers.text(log).strip());
    }
    check("nvrtcGetCUBINSize", nvrtcGetCUBINSize(program, size));
    var cubin = scratch.own(new BytePointer(size.get()));
    check("nvrtcGetCUBIN", nvrtcGetCUBIN(program, cubin));
    return cubin;
  }

  private static String source(String file) {
    try (InputStream in = Objects.requireNonNull(Kernel.class.getResourceAsStream(file), file)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static void check(String call, int status) {
    if (status != NVRTC_SUCCESS) {
      throw Status.failure(call, status, nvrtcGetErrorString(status));
    }
  }
}
