package dev.gemmgrid.cuda.storage;

import static java.nio.file.StandardOpenOption.READ;
import static org.bytedeco.cuda.global.cufile.CU_FILE_HANDLE_TYPE_OPAQUE_FD;
import static org.bytedeco.cuda.global.cufile.cuFileHandleDeregister;
import static org.bytedeco.cuda.global.cufile.cuFileHandleRegister;
import static org.bytedeco.cuda.global.cufile.cuFileRead;

import dev.gemmgrid.cuda.loader.Cufile;
import dev.gemmgrid.cuda.loader.Pointers;
import dev.gemmgrid.program.DeviceException;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.channels.FileChannel;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.util.Set;
import org.bytedeco.cuda.cufile.CUfileDescr_t;
import org.bytedeco.cuda.cufile.CUfileHandle_t;

/** An open file that cuFile knows. */
record RegisteredFile(FileChannel channel, CUfileHandle_t handle, long size)
    implements AutoCloseable {

  /** GPUDirect Storage needs the file opened past the page cache, which is {@code direct}. */
  static RegisteredFile open(Path path, boolean direct)
      throws IOException, ReflectiveOperationException {
    var channel = FileChannel.open(path, direct ? Set.of(READ, directOption()) : Set.of(READ));
    try (var description = new CUfileDescr_t()) {
      var file = new RegisteredFile(channel, new CUfileHandle_t(), channel.size());
      description.zero();
      description.type(CU_FILE_HANDLE_TYPE_OPAQUE_FD).handle_fd((int) fdOf(fdOf(channel)));
      Cufile.check("cuFileHandleRegister", cuFileHandleRegister(file.handle, description));
      return file;
    } catch (IOException | ReflectiveOperationException | RuntimeException failure) {
      channel.close();
      throw failure;
    }
  }

  /** Reads all of so many bytes, or throws. */
  void read(long offset, long address, long bytes) {
    long result = cuFileRead(handle, Pointers.at(address), bytes, offset, 0);
    if (result != bytes) {
      throw new DeviceException("cuFileRead returned %d for %d bytes".formatted(result, bytes));
    }
  }

  @Override
  public void close() throws IOException {
    cuFileHandleDeregister(handle);
    channel.close();
  }

  /** By name, since javac warns of any use of that package. */
  private static OpenOption directOption() throws ReflectiveOperationException {
    return (OpenOption)
        Class.forName("com.sun.nio.file.ExtendedOpenOption").getField("DIRECT").get(null);
  }

  /** Java hides a file's number. Spark opens the two packages that lead to it. */
  private static Object fdOf(Object holder) throws ReflectiveOperationException {
    Field field = holder.getClass().getDeclaredField("fd");
    field.setAccessible(true);
    return field.get(holder);
  }
}
