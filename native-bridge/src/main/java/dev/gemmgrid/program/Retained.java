package dev.gemmgrid.program;

/** Device memory that outlives programs. Any thread may close it, while no program uses it. */
public interface Retained extends AutoCloseable {
  @Override
  void close();
}
