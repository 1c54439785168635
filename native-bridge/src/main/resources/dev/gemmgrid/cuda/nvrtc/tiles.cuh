// How threads share out a matrix. The constants and structs have their twins in Kernel and Tiling.

using Long = long long;

constexpr int BLOCK_THREADS = 256;
constexpr int WARP_THREADS = 32;

// A thread takes this many neighbouring cells from each of this many rows.
constexpr int PACK = 4;

template <class Bits>
struct alignas(PACK * sizeof(Bits) < 16 ? PACK * sizeof(Bits) : 16) Pack {
  Bits cells[PACK];
};

template <class Bits>
__device__ bool is_whole_pack(const Bits* at, Long count) {
  return count >= PACK && reinterpret_cast<Long>(at) % alignof(Pack<Bits>) == 0;
}

// Up to `count` cells and then zeros, by one instruction where the address allows it.
template <class Bits>
__device__ Pack<Bits> load(const Bits* from, Long count) {
  if (is_whole_pack(from, count)) {
    return *reinterpret_cast<const Pack<Bits>*>(from);
  }
  Pack<Bits> pack;
#pragma unroll
  for (int i = 0; i < PACK; i++) {
    pack.cells[i] = i < count ? from[i] : Bits{};
  }
  return pack;
}

template <class Bits>
__device__ void store(Bits* to, Long count, const Pack<Bits>& pack) {
  if (is_whole_pack(to, count)) {
    *reinterpret_cast<Pack<Bits>*>(to) = pack;
    return;
  }
#pragma unroll
  for (int i = 0; i < PACK; i++) {
    if (i < count) {
      to[i] = pack.cells[i];
    }
  }
}

// A block takes one tile, with 2^shift threads along each of its rows.
struct Tiling {
  Long rows;
  Long cols;
  Long tiles_across;
  Long shift;

  __device__ Long top() const {
    return Long{blockIdx.x / static_cast<unsigned>(tiles_across)} * PACK * (BLOCK_THREADS >> shift);
  }
  __device__ Long left() const {
    return Long{blockIdx.x % static_cast<unsigned>(tiles_across)} * (PACK << shift);
  }

  // Within the tile: this thread's row number `turn`, and its first column.
  __device__ int row(int turn) const { return (turn * BLOCK_THREADS + threadIdx.x) >> shift; }
  __device__ int col() const { return PACK * (threadIdx.x & ((1 << shift) - 1)); }
};

// All threads of a warp must call it.
__device__ inline double largest_in_warp(double value) {
  for (int distance = WARP_THREADS / 2; distance > 0; distance /= 2) {
    value = fmax(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
}

// The cells of Scale.peak. With none, its value is 1.
struct Peak {
  const double* cells;
  Long count;

  // All threads of a warp must call it.
  __device__ double value() const {
    if (count == 0) {
      return 1;
    }
    double largest = cells[0];
    if (count > 1) {
#pragma unroll 1
      for (Long i = threadIdx.x % WARP_THREADS; i < count; i += WARP_THREADS) {
        largest = fmax(largest, cells[i]);
      }
      largest = largest_in_warp(largest);
    }
    return largest == 0 ? 1 : largest;
  }
};

// Every thread of the warp gets the same sum.
__device__ inline double sum_in_warp(double value) {
  for (int distance = WARP_THREADS / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0u, value, distance);
  }
  return value;
}
