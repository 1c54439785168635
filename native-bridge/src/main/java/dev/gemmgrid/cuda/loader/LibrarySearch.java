package dev.gemmgrid.cuda.loader;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Looks for NVIDIA's libraries where users have them: the system, conda and Python's wheels. */
final class LibrarySearch {
  private static final List<String> SYSTEM_FOLDERS =
      List.of("opt/cuda/lib64", "usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/lib");
  private static final String PRINT_PYTHON_PATHS =
      "import sys; print(sys.prefix, *sys.path, sep='\\n')";

  /** A library's file, and the kind of installation that it belongs to. */
  public record Copy(Path file, String origin) {}

  private record Folder(Path path, String origin) {}

  private final Path root;
  private final Map<String, String> environment;
  private final Map<String, List<Path>> pythonPaths = new HashMap<>();

  LibrarySearch(Path root, Map<String, String> environment) {
    this.root = root;
    this.environment = environment;
  }

  /**
   * The first copy that {@code usable} takes: of NCCL the newest, and of the rest the nearest. For
   * those, Python is started only if the system has none.
   */
  synchronized Optional<Copy> find(Library library, int cuda, Predicate<Path> usable) {
    Stream<Copy> copies = copies(library, cuda);
    if (library == Library.NCCL) {
      copies =
          copies
              .map(copy -> Map.entry(copy, NcclRelease.of(copy.file)))
              .sorted(Map.Entry.comparingByValue(NcclRelease.bestFirst(cuda)))
              .map(Map.Entry::getKey);
    }
    return copies.filter(copy -> usable.test(copy.file)).findFirst();
  }

  /** The entries of a folder that match a glob, by name; none if it cannot be read. */
  static List<Path> matching(Path folder, String glob) {
    List<Path> found = new ArrayList<>();
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder, glob)) {
      entries.forEach(found::add);
    } catch (IOException unreadable) {
      return List.of();
    }
    found.sort(Comparator.naturalOrder());
    return found;
  }

  /** The nearest first, and each place is looked at only when the stream reaches it. */
  private Stream<Copy> copies(Library library, int cuda) {
    List<Supplier<Stream<Folder>>> places = new ArrayList<>();
    places.add(() -> variable("LD_LIBRARY_PATH").map(path -> new Folder(path, "LD_LIBRARY_PATH")));
    places.add(() -> system(cuda).map(path -> new Folder(path, "system")));
    pythons().forEach(python -> places.add(() -> within(ask(python), library, cuda)));
    places.add(() -> within(unasked(), library, cuda));
    return places.stream()
        .flatMap(place -> place.get().toList().stream())
        .map(folder -> new Copy(folder.path.resolve(library.fileName(cuda)), folder.origin))
        .filter(copy -> Files.isRegularFile(copy.file));
  }

  private Stream<Path> system(int cuda) {
    List<Path> toolkits = new ArrayList<>();
    variable("CUDA_HOME").forEach(toolkits::add);
    variable("CUDA_PATH").forEach(toolkits::add);
    toolkits.add(root.resolve("usr/local/cuda"));
    toolkits.addAll(matching(root.resolve("usr/local"), "cuda-" + cuda + "*"));
    return Stream.of(
            toolkits.stream().map(toolkit -> toolkit.resolve("lib64")),
            matching(root.resolve("etc/ld.so.conf.d"), "*.conf").stream().flatMap(this::listedIn),
            SYSTEM_FOLDERS.stream().map(root::resolve))
        .flatMap(folders -> folders);
  }

  private Stream<Path> listedIn(Path linkerConfiguration) {
    try {
      return Files.readAllLines(linkerConfiguration).stream()
          .map(String::strip)
          .filter(line -> line.startsWith("/"))
          .map(line -> root.resolve(line.substring(1)));
    } catch (IOException | UncheckedIOException unreadable) {
      return Stream.of();
    }
  }

  /** The interpreter of Spark's tasks, that of an activated environment, and the PATH's. */
  private List<String> pythons() {
    Stream<Path> named =
        Stream.concat(
            variable("PYSPARK_PYTHON")
                .flatMap(name -> name.getParent() != null ? Stream.of(name) : onPath(name)),
            Stream.concat(variable("VIRTUAL_ENV"), variable("CONDA_PREFIX"))
                .map(prefix -> prefix.resolve("bin/python")));
    return Stream.concat(named, onPath(Path.of("python3"))).map(Path::toString).distinct().toList();
  }

  private Stream<Path> onPath(Path program) {
    return variable("PATH").map(bin -> bin.resolve(program)).filter(Files::isExecutable).limit(1);
  }

  /** An interpreter's prefix, and the folders that it imports from. */
  private List<Path> ask(String python) {
    return pythonPaths.computeIfAbsent(
        python,
        program ->
            LocalCommand.lines(program, "-c", PRINT_PYTHON_PATHS).stream()
                .filter(line -> line.startsWith("/"))
                .map(Path::of)
                .toList());
  }

  /** A conda environment without Python, and the one that PySpark itself is installed in. */
  private List<Path> unasked() {
    Stream<Path> aroundPySpark =
        variable("SPARK_HOME")
            .filter(home -> home.endsWith("site-packages/pyspark"))
            .flatMap(home -> Stream.of(home.resolve(".."), home.resolve("../../../..")))
            .map(Path::normalize);
    return Stream.concat(variable("CONDA_PREFIX"), aroundPySpark).toList();
  }

  private static Stream<Folder> within(List<Path> places, Library library, int cuda) {
    return places.stream()
        .flatMap(
            place ->
                Files.isDirectory(place.resolve("conda-meta"))
                    ? Stream.of(new Folder(place.resolve("lib"), "conda"))
                    : Stream.of("cu" + cuda, library.wheelFolder)
                        .map(name -> place.resolve("nvidia/" + name + "/lib"))
                        .map(folder -> new Folder(folder, "Python wheel")));
  }

  /** The paths in a variable, which may be a list. */
  private Stream<Path> variable(String name) {
    return Stream.of(environment.getOrDefault(name, "").split(":", -1))
        .filter(entry -> !entry.isBlank())
        .map(Path::of);
  }
}
