// AddressSpace.checksums, with one warp a row.
#include "cuda/nvrtc/tiles.cuh"

using Hash = unsigned long long;

struct Arguments {
  const unsigned* source;
  Long rows;
  Long words;
  Hash* checksums;
};

__device__ inline Hash mix(Hash value) {
  constexpr Hash GOLDEN_RATIO = 0x9E3779B97F4A7C15ull;
  value *= GOLDEN_RATIO;
  value = (value ^ (value >> 32)) * GOLDEN_RATIO;
  return value ^ (value >> 29);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) checksum(const Arguments args) {
  const Long row = (Long{blockIdx.x} * BLOCK_THREADS + threadIdx.x) / WARP_THREADS;
  if (row >= args.rows) {
    return;
  }
  Hash sum = 0;
#pragma unroll 4
  for (Long word = threadIdx.x % WARP_THREADS; word < args.words; word += WARP_THREADS) {
    sum += mix(static_cast<Hash>(word) << 32 | args.source[row * args.words + word]);
  }
  for (int distance = WARP_THREADS / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(~0u, sum, distance);
  }
  if (threadIdx.x % WARP_THREADS == 0) {
    args.checksums[row] = sum;
  }
}
