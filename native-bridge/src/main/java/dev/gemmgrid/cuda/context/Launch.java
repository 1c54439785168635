package dev.gemmgrid.cuda.context;

import org.bytedeco.cuda.cudart.CUstream_st;

/**
 * One call that puts work on a stream. It is a value: equal launches do the same to the same
 * addresses, which is how a CUDA graph is found again.
 */
public interface Launch {
  void enqueue(CUstream_st stream);
}
