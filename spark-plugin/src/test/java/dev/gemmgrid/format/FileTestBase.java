package dev.gemmgrid.format;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.format.common.Location;
import dev.gemmgrid.format.common.RowReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** A folder for each test, and one Spark for all of them. */
abstract class FileTestBase {
  static final SparkSession SPARK = LocalSpark.session();

  @TempDir Path folder;

  private final Map<String, Location> locations = new HashMap<>();

  /** A session that cuts files into splits of this size. */
  static SparkSession splitting(int bytes) {
    SparkSession session = SPARK.newSession();
    session.conf().set("spark.sql.files.maxPartitionBytes", bytes);
    return session;
  }

  String path(String name) {
    return folder.resolve(name).toString();
  }

  /** Writes a file, which messages then call by its bare name. */
  Location save(String name, byte[] content) throws IOException {
    Files.write(folder.resolve(name), content);
    return locations.computeIfAbsent(
        name,
        key -> {
          Location full = Location.of(SPARK, path(name));
          return new Location(name, full.path(), full.settings());
        });
  }

  Location save(String name, String content) throws IOException {
    return save(name, content.getBytes(UTF_8));
  }

  /** Copies one of the Parquet files that PyArrow wrote into the folder. */
  String fixture(String name) throws IOException {
    String file = name + ".parquet";
    try (InputStream in = getClass().getResourceAsStream("/parquet/" + file)) {
      Files.copy(in, folder.resolve(file));
    }
    return path(file);
  }

  /** Writes a query's rows as one Parquet file, and makes its folders. */
  void parquet(String name, String query) throws IOException {
    Path scratch = folder.resolve("scratch");
    SPARK.sql(query).coalesce(1).write().parquet(scratch.toString());
    try (Stream<Path> files = Files.list(scratch)) {
      Path part = files.filter(file -> file.toString().endsWith(".parquet")).findAny().get();
      Files.createDirectories(folder.resolve(name).getParent());
      Files.move(part, folder.resolve(name));
    }
    FileUtils.deleteDirectory(scratch.toFile());
  }

  /** Everything under the folder, hidden files included. */
  List<String> listing() throws IOException {
    try (Stream<Path> paths = Files.walk(folder)) {
      return paths.skip(1).map(path -> folder.relativize(path).toString()).sorted().toList();
    }
  }

  /** The message of the error for the user, which Spark may have wrapped, less the folder. */
  String errorOf(Executable action) {
    Exception thrown = assertThrows(Exception.class, action);
    GemmGridException error = ExceptionUtils.throwableOfType(thrown, GemmGridException.class);
    if (error == null) {
      throw new AssertionError("Not an error for the user", thrown);
    }
    return error.getMessage().replace(folder + "/", "");
  }

  /** Read options from words such as {@code header=true}. */
  static Map<String, String> options(String words) {
    Map<String, String> options = new HashMap<>();
    for (String word : words.split(" ", -1)) {
      int equals = word.indexOf('=');
      if (equals > 0) {
        options.put(word.substring(0, equals), word.substring(equals + 1));
      }
    }
    return options;
  }

  static <T> List<T> drain(RowReader reader, Function<InternalRow, T> copy) throws IOException {
    try (reader) {
      List<T> rows = new ArrayList<>();
      for (InternalRow row = reader.next(); row != null; row = reader.next()) {
        rows.add(copy.apply(row));
      }
      return rows;
    }
  }

  static String numbers(double[] values) {
    return Arrays.toString(values).replaceAll("\\.0\\b|[\\[\\],]", "");
  }

  static byte[] gzip(byte[] bytes) throws IOException {
    ByteArrayOutputStream zipped = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(zipped)) {
      out.write(bytes);
    }
    return zipped.toByteArray();
  }

  /** A copy with a few bytes changed, added or removed, mostly ones that mean something. */
  static byte[] mutate(byte[] original, Random random) {
    byte[] telling = ",;\t \"\r\n.-+eE019%#'()x\0".getBytes(UTF_8);
    List<Byte> bytes = new ArrayList<>();
    for (byte symbol : original) {
      bytes.add(symbol);
    }
    for (int edits = 1 + random.nextInt(4); edits > 0 && !bytes.isEmpty(); edits--) {
      int at = random.nextInt(bytes.size());
      byte symbol =
          random.nextInt(8) == 0
              ? (byte) random.nextInt()
              : telling[random.nextInt(telling.length)];
      switch (random.nextInt(7)) {
        case 0, 1 -> bytes.set(at, symbol);
        case 2, 3 -> bytes.add(at, symbol);
        case 4, 5 -> bytes.remove(at);
        default -> bytes.subList(at, Math.min(bytes.size(), at + random.nextInt(20))).clear();
      }
    }
    byte[] mutant = new byte[bytes.size()];
    for (int i = 0; i < mutant.length; i++) {
      mutant[i] = bytes.get(i);
    }
    return mutant;
  }
}
