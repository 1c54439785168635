package dev.gemmgrid.format.common;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongFunction;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.fs.FSError;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Builds one file in a staging folder. Tasks encode and compress a part each, and one more task
 * joins the parts behind a header. Every attempt writes under a name of its own.
 */
public record SingleFile(Location target, Path folder) implements Serializable {
  private static final int BUFFER_BYTES = 1 << 20;

  /** Writes the rows of a DataFrame in some format. Each task has its own copy. */
  public interface Encoder extends Serializable {
    void write(InternalRow row, ByteSink out) throws IOException;
  }

  /**
   * Writes the rows in their order, and returns the finished file.
   *
   * @param header the start of the file, given the number of rows written
   */
  public Path write(Dataset<Row> rows, Encoder encoder, LongFunction<byte[]> header) {
    List<long[]> parts =
        rows.queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitions(partition -> List.of(writePart(partition, encoder)).iterator())
            .collect();
    byte[] start = header.apply(parts.stream().mapToLong(part -> part[1]).sum());
    long[] attempts = parts.stream().mapToLong(part -> part[0]).toArray();
    return fileOf(Scan.tasks(rows.sparkSession(), 1).map(task -> join(start, attempts)).first());
  }

  /** Returns the task's attempt and how many rows it wrote. */
  private long[] writePart(Iterator<InternalRow> rows, Encoder encoder) {
    TaskContext task = TaskContext.get();
    long count = 0;
    try (ByteSink out = new ByteSink(compress(create(task.taskAttemptId())))) {
      for (; rows.hasNext(); count++) {
        task.killTaskIfInterrupted();
        encoder.write(rows.next(), out);
      }
    } catch (IOException e) {
      throw target.cannotWrite(e);
    } catch (FSError e) {
      throw target.cannotWrite(StagingFolder.unwrap(e));
    }
    return new long[] {task.taskAttemptId(), count};
  }

  /** Gzip members that follow each other are one valid gzip file. */
  private long join(byte[] header, long[] parts) {
    TaskContext task = TaskContext.get();
    try (OutputStream out = create(task.taskAttemptId())) {
      out.write(gzipped() ? Gzip.member(header) : header);
      byte[] buffer = new byte[BUFFER_BYTES];
      for (long part : parts) {
        try (InputStream in = target.fileSystem().open(fileOf(part))) {
          for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
            task.killTaskIfInterrupted();
            out.write(buffer, 0, count);
          }
        }
      }
    } catch (IOException e) {
      throw target.cannotWrite(e);
    } catch (FSError e) {
      throw target.cannotWrite(StagingFolder.unwrap(e));
    }
    return task.taskAttemptId();
  }

  /** A late task must not bring the folder back. Many file systems lack createNonRecursive. */
  private OutputStream create(long attempt) throws IOException {
    FileSystem files = target.fileSystem();
    files.getFileStatus(folder);
    return files.create(fileOf(attempt), true, 1 << 16);
  }

  private Path fileOf(long attempt) {
    return new Path(folder, "attempt-" + attempt);
  }

  private boolean gzipped() {
    return FileFormat.isGzip(target.path().getName());
  }

  private OutputStream compress(OutputStream out) throws IOException {
    return gzipped() ? new Gzip(out) : out;
  }

  /** Higher levels take several times as long, and save little on digits. */
  private static final class Gzip extends GZIPOutputStream {
    Gzip(OutputStream out) throws IOException {
      super(out, 1 << 16);
      def.setLevel(Deflater.BEST_SPEED);
    }

    static byte[] member(byte[] bytes) throws IOException {
      ByteArrayOutputStream member = new ByteArrayOutputStream();
      try (OutputStream out = new Gzip(member)) {
        out.write(bytes);
      }
      return member.toByteArray();
    }
  }
}
