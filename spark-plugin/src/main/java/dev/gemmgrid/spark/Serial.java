package dev.gemmgrid.spark;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.OutputStream;
import java.io.Serializable;
import org.apache.commons.lang3.SerializationUtils;

/**
 * Our own messages travel as byte arrays, so that they depend neither on the application's
 * serializer, nor on Kryo's registrations, nor on the class loader of one of Spark's threads.
 */
public final class Serial {
  /** A message that is mostly a few arrays, which may be large. */
  public interface Bulky extends Serializable {}

  private Serial() {}

  public static byte[] write(Serializable value) {
    if (!(value instanceof Bulky)) {
      return SerializationUtils.serialize(value);
    }
    // Measuring it first costs less than the fresh memory of a buffer that grows.
    var size = new DataOutputStream(OutputStream.nullOutputStream());
    SerializationUtils.serialize(value, size);
    var bytes =
        new ByteArrayOutputStream(size.size()) {
          byte[] all() {
            return buf;
          }
        };
    SerializationUtils.serialize(value, bytes);
    return bytes.all();
  }

  public static <T> T read(byte[] bytes, Class<T> type) {
    // Called from here, the stream looks classes up with the loader of our jar.
    try (var in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
      return type.cast(in.readObject());
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("Cannot read a " + type.getSimpleName(), e);
    }
  }
}
