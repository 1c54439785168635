package dev.gemmgrid.cuda.loader;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.cuda.loader.LibrarySearch.Copy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Folders laid out as installers leave them. */
class LibrarySearchTest {
  private static final String PACKAGES = "env/lib/python3.12/site-packages";

  private final Map<String, String> environment = new HashMap<>();

  @TempDir Path root;

  @ParameterizedTest
  @CsvSource({
    "RUNTIME, 12, cuda_runtime/lib/libcudart.so.12",
    "CUBLAS,  12, cublas/lib/libcublas.so.12",
    "NVRTC,   12, cuda_nvrtc/lib/libnvrtc.so.12",
    "NCCL,    12, nccl/lib/libnccl.so.2",
    "RUNTIME, 13, cu13/lib/libcudart.so.13",
    "CUBLAS,  13, cu13/lib/libcublas.so.13",
    "NVRTC,   13, cu13/lib/libnvrtc.so.13",
    "NCCL,    13, nccl/lib/libnccl.so.2"
  })
  void findsBothLayoutsOfWheels(Library library, int cuda, String file) throws IOException {
    python();
    environment.put("PATH", root.resolve("nothing") + ":" + root.resolve("env/bin"));
    assertFound(library, cuda, file(PACKAGES + "/nvidia/" + file), "Python wheel");
  }

  @ParameterizedTest
  @CsvSource({"PYSPARK_PYTHON, env/bin/python3", "VIRTUAL_ENV, env", "CONDA_PREFIX, env"})
  void asksThePythonThatAVariableNames(String variable, String value) throws IOException {
    Path python = python();
    Files.createSymbolicLink(python.resolveSibling("python"), python);
    environment.put(variable, root.resolve(value).toString());
    assertFound(Library.NCCL, 13, file(PACKAGES + "/nvidia/nccl/lib/libnccl.so.2"), "Python wheel");
  }

  @ParameterizedTest
  @CsvSource({
    "CONDA_PREFIX, env",
    "PYSPARK_PYTHON, env/bin/python3",
    "SPARK_HOME, " + PACKAGES + "/pyspark"
  })
  void findsACondaEnvironment(String variable, String value) throws IOException {
    python();
    file("env/conda-meta/history");
    environment.put(variable, root.resolve(value).toString());
    assertFound(Library.CUBLAS, 12, file("env/lib/libcublas.so.12"), "conda");
  }

  @ParameterizedTest
  @CsvSource({
    "usr/local/cuda/lib64",
    "usr/local/cuda-13.0/lib64",
    "usr/lib/x86_64-linux-gnu",
    "toolkit/lib64",
    "opt/listed"
  })
  void findsTheSystemsCopyWithoutStartingPython(String folder) throws IOException {
    environment.put("CUDA_HOME", root.resolve("toolkit").toString());
    environment.put("PYSPARK_PYTHON", python().toString());
    Files.writeString(file("etc/ld.so.conf.d/cuda.conf"), "# CUDA\n/opt/listed\n");
    assertFound(Library.RUNTIME, 13, file(folder + "/libcudart.so.13"), "system");
    assertFalse(Files.exists(root.resolve("asked")));
  }

  @Test
  void theUsersLibraryPathComesFirstAndACopyThatIsRefusedIsPassedOver() throws IOException {
    environment.put("LD_LIBRARY_PATH", ":" + root.resolve("mine"));
    Path mine = file("mine/libcudart.so.13");
    Path system = file("usr/local/cuda/lib64/libcudart.so.13");
    assertFound(Library.RUNTIME, 13, mine, "LD_LIBRARY_PATH");
    assertEquals(
        Optional.of(new Copy(system, "system")),
        new LibrarySearch(root, environment).find(Library.RUNTIME, 13, file -> !file.equals(mine)));
  }

  @Test
  void anotherMajorVersionAndAMissingPythonGiveNothing() throws IOException {
    file("usr/local/cuda/lib64/libcudart.so.12");
    environment.put("PYSPARK_PYTHON", root.resolve("no/python").toString());
    assertEquals(
        Optional.empty(),
        new LibrarySearch(root, environment).find(Library.RUNTIME, 13, file -> true));
  }

  @ParameterizedTest
  @CsvSource({
    // The jar's CUDA; the copies on LD_LIBRARY_PATH, in the system and in a wheel; the one taken.
    "12, 2.25.1+cuda12.8, 2.21.5+cuda12.4, 2.26.2+cuda12.2, Python wheel",
    "12, 2.26.2+cuda12.2, 2.28.9+cuda12.9, 2.27.5+cuda12.9, system",
    "13, 2.28.9+cuda13.0, 2.28.9+cuda13.0, 2.28.9+cuda13.0, LD_LIBRARY_PATH",
    "13, 2.28.9+cuda13.0, 2.9.9+cuda11.3,  2.28.10+cuda12.9, Python wheel",
    "12, 2.29.7+cuda13.0, 2.26.2+cuda12.2, 2.25.1+cuda12.8, system",
    "12, 2.25.1+cuda12.8, 2.29.7+cuda13.0, unknown,         system",
    "12, 2.25.1+cuda12.8, unknown,         2.22.3+cuda12.5, system",
    "12, 2.21.5+cuda12.4, 2.22.3+cuda12.5, 2.25.1+cuda12.8, Python wheel"
  })
  void takesTheNewestNcclThatSuits(int cuda, String mine, String system, String wheel, String taken)
      throws IOException {
    environment.put("LD_LIBRARY_PATH", root.resolve("mine").toString());
    environment.put("PYSPARK_PYTHON", python().toString());
    nccl("mine", mine, 10);
    nccl("usr/lib64", system, 10);
    nccl(PACKAGES + "/nvidia/nccl/lib", wheel, 10);
    Optional<Copy> copy =
        new LibrarySearch(root, environment).find(Library.NCCL, cuda, any -> true);
    assertEquals(Optional.of(taken), copy.map(Copy::origin));
  }

  @Test
  void anNcclsBannerIsFoundWhereverItLies() throws IOException {
    for (int offset = (1 << 20) - 60; offset <= 1 << 20; offset += 4) {
      assertEquals(
          new NcclRelease(22810, 13),
          NcclRelease.of(nccl("at" + offset, "2.28.10+cuda13.0", offset)));
    }
  }

  @Test
  void anNcclThatWouldCrashIsRefusedByName() {
    assertEquals(
        Optional.of(
            "the newest that was found, /lib/libnccl.so.2, is version 2.25.1."
                + " Set algorithm=broadcast, or install a newer one."),
        Nccl.problemWith("/lib/libnccl.so.2", 22501));
    assertEquals(Optional.empty(), Nccl.problemWith("/lib/libnccl.so.2", 22602));
  }

  /** As in the real library, other messages begin as the banner does. */
  private Path nccl(String folder, String release, int offset) throws IOException {
    return Files.writeString(
        file(folder + "/libnccl.so.2"),
        "\0".repeat(offset) + "NCCL version %s\0NCCL version " + release + "\0");
  }

  private void assertFound(Library library, int cuda, Path file, String origin) {
    assertEquals(
        Optional.of(new Copy(file, origin)),
        new LibrarySearch(root, environment).find(library, cuda, any -> true));
  }

  /** Answers as the interpreter of the environment {@code env} does. */
  private Path python() throws IOException {
    Path python = file("env/bin/python3");
    Files.writeString(
        python,
        "#!/bin/sh\n: >'%1$s/asked'\nprintf '%%s\\n' '%1$s/env' '' '%1$s/%2$s'\n"
            .formatted(root, PACKAGES));
    assertTrue(python.toFile().setExecutable(true));
    return python;
  }

  private Path file(String name) throws IOException {
    Path file = root.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.createFile(file);
  }
}
