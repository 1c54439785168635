package dev.gemmgrid.cuda.loader;

import dev.gemmgrid.cuda.loader.LibrarySearch.Copy;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import org.bytedeco.cuda.presets.cudart;
import org.bytedeco.javacpp.annotation.Properties;

/**
 * Loads NVIDIA's libraries by their paths before JavaCPP's shims ask for them by name. The dynamic
 * linker then takes the loaded copies, so their folders need not be on its path.
 */
public final class Libraries {
  private static final LibrarySearch SEARCH = new LibrarySearch(Path.of("/"), System.getenv());
  private static final Map<Library, Optional<Copy>> LOADED = new EnumMap<>(Library.class);

  private Libraries() {}

  /** The major version that this jar's shims link to. The preset's constants are inlined as 12. */
  public static int cuda() {
    String link = cudart.class.getAnnotation(Properties.class).value()[0].link()[0];
    return Integer.parseInt(link.substring(link.lastIndexOf('.') + 1));
  }

  /** Empty if no copy was found. The linker may still know of one, and otherwise complains. */
  public static synchronized Optional<Copy> load(Library library) {
    return LOADED.computeIfAbsent(
        library, key -> SEARCH.find(key, cuda(), file -> tryToLoad(key, file)));
  }

  /** The copy that {@link #load} would try first. */
  static Optional<Copy> find(Library library) {
    return SEARCH.find(library, cuda(), file -> true);
  }

  /** Words to add to a complaint, if what is installed suits the other jar. */
  static String adviceOnJar() {
    int other = cuda() == 12 ? 13 : 12;
    if (load(Library.RUNTIME).isPresent() && load(Library.CUBLAS).isPresent()) {
      return "";
    }
    return SEARCH
        .find(Library.CUBLAS, other, file -> true)
        .map(
            copy ->
                " (CUDA %d is in %s, and needs the jar gemmgrid-cuda%d)"
                    .formatted(other, copy.file().getParent(), other))
        .orElse("");
  }

  private static boolean tryToLoad(Library library, Path file) {
    String glob = library.companions(cuda());
    if (!glob.isEmpty()) {
      LibrarySearch.matching(file.resolveSibling("."), glob).forEach(Libraries::tryToLoad);
    }
    return tryToLoad(file);
  }

  private static boolean tryToLoad(Path file) {
    try {
      System.load(file.toAbsolutePath().toString());
      return true;
    } catch (UnsatisfiedLinkError refusal) {
      // Java refuses a library that another class loader has, but it is in the process.
      return String.valueOf(refusal.getMessage()).contains("already loaded");
    }
  }
}
