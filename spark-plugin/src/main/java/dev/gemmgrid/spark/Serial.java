package dev.gemmgrid.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.Serializable;
import org.apache.commons.lang3.SerializationUtils;

/**
 * Our own messages travel as byte arrays, so that they depend neither on the application's
 * serializer, nor on Kryo's registrations, nor on the class loader of one of Spark's threads.
 */
public final class Serial {
  private Serial() {}

  public static byte[] write(Serializable value) {
    return SerializationUtils.serialize(value);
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
