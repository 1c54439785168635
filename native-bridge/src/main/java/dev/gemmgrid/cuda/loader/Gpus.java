package dev.gemmgrid.cuda.loader;

import dev.gemmgrid.program.DeviceException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The GPUs that this process can use. It is safe to call on a machine without CUDA. */
public final class Gpus {
  private static final class Here {
    static final GpuSurvey SURVEY = survey();
  }

  private Gpus() {}

  /**
   * In ordinal order, and without those that NVRTC cannot compile for. Empty without a driver,
   * CUDA, cuBLAS or a GPU. Creates no CUDA context.
   */
  public static List<Gpu> visible() {
    return Here.SURVEY.usable();
  }

  /** One line on why there is no GPU, or why some are left out; otherwise the empty string. */
  public static String whyNone() {
    return Here.SURVEY.whyNone();
  }

  /**
   * Those of {@link #visible} that Spark means by its addresses.
   *
   * @throws DeviceException if an address is that of no GPU of this process
   */
  public static List<Gpu> at(List<String> addresses) {
    return Here.SURVEY.usableAt(addresses, System.getenv("CUDA_VISIBLE_DEVICES"));
  }

  static List<Toolkit.Mismatch> mismatches() {
    return Here.SURVEY.mismatches();
  }

  /** Comes before any other use of JavaCPP, so that its limits are lifted in time. */
  public static void requireAny() {
    if (visible().isEmpty()) {
      throw new DeviceException("CUDA is not available: " + whyNone());
    }
  }

  static boolean hasDriver() {
    // The last is the driver's device under WSL.
    return Stream.of("/proc/driver/nvidia", "/dev/nvidiactl", "/dev/dxg")
        .map(Path::of)
        .anyMatch(Files::exists);
  }

  private static GpuSurvey survey() {
    if (!hasDriver()) {
      return GpuSurvey.none("no NVIDIA driver is loaded (there is no /dev/nvidiactl)");
    }
    liftJavaCppLimits();
    try {
      Libraries.load(Library.RUNTIME);
      Libraries.load(Library.CUBLAS);
      return GpuSurvey.of(
          GpuProbe.list(),
          gpu ->
              Nvrtc.toolkit()
                  .flatMap(toolkit -> toolkit.mismatch(gpu.name(), GpuProbe.capability(gpu))));
    } catch (DeviceException complaint) {
      return GpuSurvey.none(String.valueOf(complaint.getMessage()));
    } catch (LinkageError | RuntimeException failure) {
      return GpuSurvey.none(Diagnosis.ofLoading(failure) + Libraries.adviceOnJar());
    }
  }

  /**
   * JavaCPP compares the whole process's memory with the heap's limit, and throws an
   * OutOfMemoryError that would end an executor. It reads these once, when Pointer loads.
   */
  private static void liftJavaCppLimits() {
    System.getProperties().putIfAbsent("org.bytedeco.javacpp.maxBytes", "0");
    System.getProperties().putIfAbsent("org.bytedeco.javacpp.maxPhysicalBytes", "0");
  }
}
