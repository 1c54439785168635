// Workspace.gather: cells of rows that lie anywhere on the device, in FP64 or FP32.
#include "cuda/nvrtc/tiles.cuh"
#include "cuda/nvrtc/types.cuh"

// As in DeviceRows.
constexpr Long ON_HOST = 0;
constexpr Long ZEROS = -1;

struct Arguments {
  Tiling tiling;
  const Long* addresses;
  const Long* cols;  // A negative one is a column of zeros.
  Long source_bytes;
  void* target;
  Long target_bytes;
  Long target_cols;
  double* overflow;  // Takes any one value that does not fit.
};

template <class Source, class Target>
__device__ void gather_tile(const Arguments& args) {
  const Long left = args.tiling.left() + args.tiling.col();
  const Long count = args.tiling.cols - left;
  if (count <= 0) {
    return;
  }
  const Pack<Long> cols = load(args.cols + left, count);
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
    const Long row = args.tiling.top() + args.tiling.row(turn);
    const Long address = row < args.tiling.rows ? args.addresses[row] : ON_HOST;
    if (address == ON_HOST) {
      continue;
    }
    const auto* source = reinterpret_cast<const typename Source::Bits*>(address);
    Pack<typename Target::Bits> pack;
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      const bool stored = i < count && address != ZEROS && cols.cells[i] >= 0;
      const double value = stored ? Source::decode(source[cols.cells[i]]) : 0;
      const auto encoded = Target::encode(value);
      if (!encoded.fits && isfinite(value)) {
        *args.overflow = value;
      }
      pack.cells[i] = encoded.bits;
    }
    auto* target = static_cast<typename Target::Bits*>(args.target);
    store(target + row * args.target_cols + left, count, pack);
  }
}

// One kernel for all types, so that it is compiled before any program needs it.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) gather(const Arguments args) {
  if (args.source_bytes == 8 && args.target_bytes == 8) {
    gather_tile<FP64, FP64>(args);
  } else if (args.source_bytes == 8) {
    gather_tile<FP64, FP32>(args);
  } else if (args.target_bytes == 8) {
    gather_tile<FP32, FP64>(args);
  } else {
    gather_tile<FP32, FP32>(args);
  }
}
