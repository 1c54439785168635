package dev.gemmgrid.cuda;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.program.DeviceException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  /**
   * Finds the GPU that Spark calls {@code address}: a UUID, or an index among all of the machine's
   * GPUs, which CUDA_VISIBLE_DEVICES renumbers.
   *
   * @throws DeviceException if it is none of the visible ones
   */
  static Gpu resolve(String address, List<Gpu> visible, @Nullable String cudaVisibleDevices) {
    List<Gpu> matches =
        visible.stream().filter(named(address.strip(), cudaVisibleDevices)).toList();
    if (matches.size() == 1) {
      return matches.get(0);
    }
    throw new DeviceException(
        "Spark assigned the GPU address \"%s\", which matches no visible device. Visible: %s. CUDA_VISIBLE_DEVICES is %s."
            .formatted(
                address,
                visible.isEmpty()
                    ? "none"
                    : visible.stream().map(Gpus::describe).collect(joining(", ")),
                cudaVisibleDevices == null ? "not set" : '"' + cudaVisibleDevices + '"'));
  }

  /** Comes before any other use of JavaCPP, so that its limits are lifted in time. */
  static void requireAny() {
    if (visible().isEmpty()) {
      throw new DeviceException("CUDA is not available: " + whyNone());
    }
  }

  private static Predicate<Gpu> named(String address, @Nullable String cudaVisibleDevices) {
    List<String> listed =
        cudaVisibleDevices == null
            ? List.of()
            : Arrays.stream(cudaVisibleDevices.split(",")).map(String::strip).toList();
    if (listed.contains(address)) {
      return gpu -> gpu.ordinal() == listed.indexOf(address);
    } else if (!isIndex(address)) {
      // CUDA too takes a prefix of a UUID, if only one GPU has it.
      return gpu ->
          !address.isEmpty() && gpu.uuid().regionMatches(true, 0, address, 0, address.length());
    }
    // A list of indices hides those it leaves out. Beside UUIDs, an index can only be an ordinal.
    boolean hidden = listed.stream().anyMatch(Gpus::isIndex);
    return gpu -> !hidden && address.equals(Integer.toString(gpu.ordinal()));
  }

  private static boolean isIndex(String address) {
    return address.matches("\\d+");
  }

  private static String describe(Gpu gpu) {
    return gpu.ordinal() + " (" + gpu.name() + ", " + gpu.uuid() + ")";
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
                  .flatMap(toolkit -> toolkit.mismatch(gpu.name(), GpuTraits.capability(gpu))));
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
