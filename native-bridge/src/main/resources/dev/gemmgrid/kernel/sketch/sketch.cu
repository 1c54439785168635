// SketchStep over rows of the type TYPE, with one warp a row.
#include "cuda/nvrtc/tiles.cuh"
#include "cuda/nvrtc/types.cuh"

struct Arguments {
  const TYPE::Bits* source;
  Long rows;
  Long cols;
  BF16::Bits* rough;
  Long roughCols;
  float* norms;
  double smallest;
  double largest;
};

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) sketch(const Arguments args) {
  const Long row = (Long{blockIdx.x} * BLOCK_THREADS + threadIdx.x) / WARP_THREADS;
  if (row >= args.rows) {
    return;
  }
  double squares = 0;
  bool zero = true;
  for (Long col = threadIdx.x % WARP_THREADS; col < args.roughCols; col += WARP_THREADS) {
    const double value = col < args.cols ? TYPE::decode(args.source[row * args.cols + col]) : 0;
    args.rough[row * args.roughCols + col] = BF16::encode(value).bits;
    squares += value * value;
    zero = zero && value == 0;
  }
  const double norm = sqrt(sum_in_warp(squares));
  zero = __all_sync(~0u, zero);
  if (threadIdx.x % WARP_THREADS == 0) {
    const bool usable = zero || (norm >= args.smallest && norm <= args.largest);
    args.norms[row] = usable ? static_cast<float>(norm) : __int_as_float(0x7fc00000);
  }
}
