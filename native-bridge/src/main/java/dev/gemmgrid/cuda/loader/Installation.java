package dev.gemmgrid.cuda.loader;

import static dev.gemmgrid.cuda.loader.Status.runtime;
import static org.bytedeco.cuda.global.cublas.cublasLtGetVersion;
import static org.bytedeco.cuda.global.cudart.cudaRuntimeGetVersion;

import dev.gemmgrid.program.DeviceException;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * NVIDIA's software as this process finds it.
 *
 * @param cuda the major version that this jar is for
 * @param libraries all of them, or none if there is no driver
 * @param mismatches the GPUs that these libraries cannot compile for
 */
public record Installation(
    int cuda, boolean hasDriver, List<Part> libraries, List<Toolkit.Mismatch> mismatches)
    implements Serializable {

  /**
   * One library. What is not known is the empty string.
   *
   * @param place its file and the kind of installation, if gemmgrid found it and not the linker
   * @param fault why it cannot be used
   */
  public record Part(Library library, String version, String place, String fault)
      implements Serializable {}

  /**
   * Loads every library but cuFile, and creates no CUDA context. It is safe on a machine without
   * CUDA.
   */
  public static Installation here() {
    return Gpus.hasDriver()
        ? new Installation(
            Libraries.cuda(),
            true,
            Stream.of(Library.values()).map(Installation::examine).toList(),
            Gpus.mismatches())
        : new Installation(Libraries.cuda(), false, List.of(), List.of());
  }

  private static Part examine(Library library) {
    Optional<LibrarySearch.Copy> found =
        library == Library.CUFILE ? Libraries.find(library) : Libraries.load(library);
    String place = found.map(copy -> copy.file() + " (" + copy.origin() + ")").orElse("");
    if (Gpus.visible().isEmpty()) {
      // No call can be made then, and Gpus.whyNone says why.
      return new Part(library, "", place, "");
    }
    try {
      return new Part(library, version(library), place, "");
    } catch (DeviceException complaint) {
      return new Part(library, "", place, String.valueOf(complaint.getMessage()));
    } catch (LinkageError failure) {
      return new Part(library, "", place, Diagnosis.ofLoading(failure));
    }
  }

  private static String version(Library library) {
    return switch (library) {
      case RUNTIME -> {
        int[] code = new int[1];
        runtime("cudaRuntimeGetVersion", cudaRuntimeGetVersion(code));
        yield code[0] / 1000 + "." + code[0] % 1000 / 10;
      }
      case CUBLAS -> {
        long code = cublasLtGetVersion();
        yield code / 10_000 + "." + code % 10_000 / 100 + "." + code % 100;
      }
      case CUSOLVER -> Cusolver.requireVersion();
      case CUFILE -> "";
      case NVRTC -> Nvrtc.require().version();
      case NCCL -> {
        Nccl.require();
        yield Nccl.versionText(Nccl.version());
      }
    };
  }
}
