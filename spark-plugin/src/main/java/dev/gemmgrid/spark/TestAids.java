package dev.gemmgrid.spark;

/** Makes what a test names. Its classes come with the test's application, and not in our jar. */
public final class TestAids {
  private TestAids() {}

  public static Object make(String className) {
    try {
      return Class.forName(className, true, Thread.currentThread().getContextClassLoader())
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(className, e);
    }
  }
}
