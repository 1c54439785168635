// Op.Peak over cells of the type TYPE. The target starts as zero.
#include "tiles.cuh"
#include "types.cuh"

struct Arguments {
  const TYPE::Bits* source;
  Long count;
  unsigned long long* target;
};

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) peak(const Arguments args) {
  const Long stride = Long{gridDim.x} * BLOCK_THREADS * PACK;
  double largest = 0;
  for (Long at = (Long{blockIdx.x} * BLOCK_THREADS + threadIdx.x) * PACK; at < args.count;
       at += stride) {
    const Pack<TYPE::Bits> pack = load(args.source + at, args.count - at);
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      const double magnitude = fabs(TYPE::decode(pack.cells[i]));
      if (magnitude > largest && isfinite(magnitude)) {
        largest = magnitude;
      }
    }
  }
  largest = largest_in_warp(largest);
  if (threadIdx.x % WARP_THREADS == 0) {
    // Doubles that are not negative are ordered as their bits are.
    atomicMax(args.target, static_cast<unsigned long long>(__double_as_longlong(largest)));
  }
}
