package dev.gemmgrid.cuda.nvrtc;

import static dev.gemmgrid.cuda.loader.Status.driver;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_INTERLEAVE_NONE;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
import static org.bytedeco.cuda.global.cudart.CU_TENSOR_MAP_SWIZZLE_128B;
import static org.bytedeco.cuda.global.cudart.cuTensorMapEncodeTiled;

import dev.gemmgrid.cuda.loader.Pointers;
import org.bytedeco.cuda.cudart.CUtensorMap;
import org.bytedeco.javacpp.LongPointer;

/** The descriptions by which Hopper's copy engine takes boxes out of a matrix. */
final class TensorMaps {
  private static final int BYTES = 128;

  /** The 128 bytes that a swizzled row has. */
  private static final int BOX_COLS = 64;

  private TensorMaps() {}

  /** For FP16 cells whose rows all start at multiples of 16 bytes. */
  static long[] ofHalves(long address, long rows, long cols, int boxRows) {
    long[] words = new long[BYTES / Long.BYTES];
    try (var room = new LongPointer(2L * words.length)) {
      var aligned = Pointers.at((room.address() + BYTES - 1) / BYTES * BYTES);
      driver(
          "cuTensorMapEncodeTiled",
          cuTensorMapEncodeTiled(
              new CUtensorMap(aligned),
              CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
              2,
              Pointers.at(address),
              new long[] {cols, rows},
              new long[] {cols * Short.BYTES},
              new int[] {BOX_COLS, boxRows},
              new int[] {1, 1},
              CU_TENSOR_MAP_INTERLEAVE_NONE,
              CU_TENSOR_MAP_SWIZZLE_128B,
              CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
              CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
      new LongPointer(aligned).get(words);
    }
    return words;
  }
}
