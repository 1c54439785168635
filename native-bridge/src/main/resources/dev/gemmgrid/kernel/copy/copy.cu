// CopyStep from the type SOURCE to the type TARGET, with the placement PLACEMENT.
#include "cuda/nvrtc/tiles.cuh"
#include "cuda/nvrtc/types.cuh"

enum Placement { Straight, Transposed, Add, IntoColumns };

constexpr Placement placement = PLACEMENT;
using From = SOURCE::Bits;
using To = TARGET::Bits;

// The value at a position of some Indices, negative for NONE, and how much of its run is left.
struct Run {
  Long first;
  Long length;
};

// Without a table, they are `count` values from `first` and then NONE. A table has `count` runs,
// each as its first value and the position where it begins, and then the same for the end.
struct Indices {
  const Long* table;
  Long first;
  Long count;

  __device__ Run at(Long position) const {
    if (table == nullptr) {
      return position < count ? Run{first + position, count - position} : Run{-1, PACK};
    }
    int low = 0;
    int high = static_cast<int>(count);
    while (high - low > 1) {
      const int middle = low + (high - low) / 2;
      (table[2LL * middle + 1] <= position ? low : high) = middle;
    }
    const Long* run = table + 2LL * low;
    return {run[0] + (position - run[1]), run[3] - position};
  }
};

// The first copy to overflow leaves its tag, which is never 0, and the value.
struct Overflow {
  unsigned long long tag;
  double value;
};

struct Arguments {
  Tiling tiling;
  const From* source;
  Long source_cols;
  Indices rows;
  Indices cols;
  To* target;
  Long target_cols;
  Indices places;
  double factor;
  Peak peak;
  Overflow* overflow;
  unsigned long long tag;
};

// The columns at up to PACK positions of some Indices.
struct Columns {
  Long each[PACK];
  Long neighbours;  // How many there are if they lie side by side, and otherwise 0.

  __device__ Columns(const Indices& indices, Long position, Long count) {
    const Run run = count > 0 ? indices.at(position) : Run{-1, PACK};
    neighbours = run.first >= 0 && run.length >= count ? count : 0;
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      each[i] = i >= count       ? -1
                : i < run.length ? (run.first < 0 ? -1 : run.first + i)
                                 : indices.at(position + i).first;
    }
  }

  __device__ Pack<From> gather(const From* row) const {
    if (neighbours > 0) {
      return load(row + each[0], neighbours);
    }
    Pack<From> pack;
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      pack.cells[i] = each[i] < 0 ? From{} : row[each[i]];
    }
    return pack;
  }

  __device__ void scatter(To* row, const Pack<To>& pack) const {
    if (neighbours > 0) {
      store(row + each[0], neighbours, pack);
      return;
    }
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      if (each[i] >= 0) {
        row[each[i]] = pack.cells[i];
      }
    }
  }
};

__device__ __noinline__ void report(Overflow* overflow, unsigned long long tag, double value) {
  if (overflow->tag == 0 && atomicCAS(&overflow->tag, 0, tag) == 0) {
    overflow->value = value;
  }
}

// The intrinsics keep the product from fusing with the sum, which would round unlike the CPU.
__device__ To convert(const Arguments& args, From bits, double multiplier, To old_bits) {
  const double cell = SOURCE::decode(bits);
  const double old = placement == Add ? TARGET::decode(old_bits) : 0;
  const double scaled = __dmul_rn(cell, multiplier);
  const double value = placement == Add ? __dadd_rn(old, scaled) : scaled;
  const Encoded<To> result = TARGET::encode(value);
  if (!result.fits && (TARGET::is_integer || (isfinite(cell) && isfinite(old)))) {
    report(args.overflow, args.tag, value);
  }
  return result.bits;
}

// The tile is square. It passes through shared memory, so that both sides move along rows.
__device__ void store_transposed(const Arguments& args, const Pack<To> (&packs)[PACK]) {
  constexpr int side = 64;
  constexpr int padding = sizeof(To) < 4 ? 4 / sizeof(To) : 1;
  __shared__ To tile[side][side + padding];
  const Tiling& tiling = args.tiling;
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      tile[tiling.col() + i][tiling.row(turn)] = packs[turn].cells[i];
    }
  }
  __syncthreads();
  const Long col = tiling.top() + tiling.col();
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
    const Long row = tiling.left() + tiling.row(turn);
    Pack<To> pack;
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      pack.cells[i] = tile[tiling.row(turn)][tiling.col() + i];
    }
    if (row < tiling.cols) {
      store(args.target + row * args.target_cols + col, tiling.rows - col, pack);
    }
  }
}

// The common case in far fewer instructions: all of this thread's cells are whole packs of a
// block of the source, and stay finite. If not, it returns false, and has stored nothing.
__device__ bool convert_block(const Arguments& args, double multiplier, Pack<To> (&packs)[PACK]) {
  const Tiling& tiling = args.tiling;
  const Long top = tiling.top();
  const Long col = tiling.left() + tiling.col();
  const Long first_row = args.rows.first + top + tiling.row(0);
  const From* source = args.source + first_row * args.source_cols + args.cols.first + col;
  if (args.rows.table || args.cols.table || top + tiling.row(PACK - 1) >= args.rows.count ||
      args.source_cols % PACK != 0 || !is_whole_pack(source, args.cols.count - col)) {
    return false;
  }
  const Long stride = args.source_cols * (BLOCK_THREADS >> tiling.shift);
  Pack<From> cells[PACK];
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
    cells[turn] = *reinterpret_cast<const Pack<From>*>(source + turn * stride);
  }
  bool fits = true;
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      const auto cell = TARGET::encode(__dmul_rn(SOURCE::decode(cells[turn].cells[i]), multiplier));
      packs[turn].cells[i] = cell.bits;
      fits &= cell.fits;
    }
  }
  return fits;
}

__device__ void convert_any(const Arguments& args, double multiplier, const Columns& places,
                            Pack<To> (&packs)[PACK]) {
  const Tiling& tiling = args.tiling;
  const Long top = tiling.top();
  const Long col = tiling.left() + tiling.col();
  const Long count = min(Long{PACK}, tiling.cols - col);
  const Columns cols(args.cols, col, count);

  // All loads come first, so that they are in flight together.
  Pack<From> cells[PACK];
  bool has_row[PACK];
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
    const Long row = top + tiling.row(turn);
    const Long from = row < tiling.rows ? args.rows.at(row).first : -1;
    has_row[turn] = from >= 0;
    cells[turn] = has_row[turn] ? cols.gather(args.source + from * args.source_cols) : Pack<From>{};
    packs[turn] = placement == Add && row < tiling.rows
                      ? load(args.target + row * args.target_cols + col, count)
                      : Pack<To>{};
  }
#pragma unroll
  for (int turn = 0; turn < PACK; turn++) {
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      if (has_row[turn] && cols.each[i] >= 0 && (placement != IntoColumns || places.each[i] >= 0)) {
        To& cell = packs[turn].cells[i];
        cell = convert(args, cells[turn].cells[i], multiplier, cell);
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) copy(const Arguments args) {
  const Tiling& tiling = args.tiling;
  const Long top = tiling.top();
  const Long col = tiling.left() + tiling.col();
  const Long count = min(Long{PACK}, tiling.cols - col);
  const Columns places(args.places, col, placement == IntoColumns ? count : 0);
  const double multiplier = args.peak.count == 0 ? args.factor : args.factor / args.peak.value();
  Pack<To> packs[PACK];
  if (placement == Add || !convert_block(args, multiplier, packs)) {
    convert_any(args, multiplier, places, packs);
  }
  if constexpr (placement == Transposed) {
    store_transposed(args, packs);
  } else {
#pragma unroll
    for (int turn = 0; turn < PACK; turn++) {
      const Long row = top + tiling.row(turn);
      To* target = args.target + row * args.target_cols;
      if (row < tiling.rows && placement == IntoColumns) {
        places.scatter(target, packs[turn]);
      } else if (row < tiling.rows) {
        store(target + col, count, packs[turn]);
      }
    }
  }
}
