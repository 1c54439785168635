// Tallies the outputs of a Tree whose first input is a product, which stays in registers. A block
// keeps its lines' vectors there too, and those of the places on them pass through shared memory.
// Tensor cores do not mind in which order a vector's cells come, if both operands agree. So each
// of four threads takes eight adjacent cells of a slice, where the manual would have it take pairs.
#include "kernel/reduce/running.cuh"

constexpr int QUAD = 4;                            // The threads that share a vector.
constexpr int GROUP = WARP_THREADS / QUAD;         // The vectors that a warp loads at once.
constexpr int LINES = WARP_THREADS / GROUP;        // Of a thread.
constexpr int PLACES = 8;                          // Of a thread, in one turn.
constexpr int TURN = PLACES * QUAD;                // The places that a warp takes at once.
constexpr int STAGE = TURN * (SLICES > 4 ? 1 : 2);  // Those that a block loads at once.

// An operand as vectors along the inner axis, which are packed if eight cells are one aligned load.
template <bool packed>
struct Operand {
  const unsigned short* cells;
  Long vector_step;
  Long cell_step;
  Long inner;

  __device__ static int first_of(int slice) { return 8 * (slice * QUAD + threadIdx.x % QUAD); }

  // This thread's cells of a slice, with zeros beyond the vector's end.
  __device__ uint4 load(Long vector, int slice) const {
    const int first = first_of(slice);
    const unsigned short* from = cells + vector * vector_step;
    if (packed) {
      return first < inner ? *reinterpret_cast<const uint4*>(from + first) : uint4{};
    }
    unsigned pairs[4] = {};
#pragma unroll
    for (int i = 0; i < 8; i++) {
      if (slice < SLICES - 1 || first + i < inner) {
        pairs[i / 2] |= unsigned{from[(first + i) * cell_step]} << i % 2 * 16;
      }
    }
    return {pairs[0], pairs[1], pairs[2], pairs[3]};
  }

  // The same into shared memory, where they are once the thread has waited for its copies.
  __device__ void copy(Long vector, int slice, uint4* to) const {
    const int first = first_of(slice);
    if (packed && (slice < SLICES - 1 || first < inner)) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                       static_cast<unsigned>(__cvta_generic_to_shared(to))),
                   "l"(cells + vector * vector_step + first)
                   : "memory");
    } else {
      *to = load(vector, slice);
    }
  }
};

struct Arguments {
  Walk walk;
  Tree tree;
  Table target;
  Long adds;
  Operand<PACKED_LINES> lines;
  Operand<PACKED_PLACES> places;
};

// Adds half a slice to two places of each of two lines.
__device__ __forceinline__ void multiply(float* upper, float* lower, uint2 of_upper, uint2 of_lower,
                                         uint2 of_place) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
      : "r"(of_upper.x), "r"(of_lower.x), "r"(of_upper.y), "r"(of_lower.y), "r"(of_place.x),
        "r"(of_place.y));
}

__device__ __forceinline__ uint2 half_of(uint4 cells, int half) {
  return half == 0 ? uint2{cells.x, cells.y} : uint2{cells.z, cells.w};
}

// How far a thread's place with this number is from its first of the turn.
__device__ constexpr int offset_of(int place) { return place / 2 * GROUP + place % 2; }

// Adds the products at a thread's places of one line, which are all on it if `whole`.
__device__ __forceinline__ void tally(const Arguments& args, const Walker& walker, int first,
                                      const float* products, Running* running, bool starts,
                                      bool whole) {
  // Widening each float would take as long as the product. Eighths add up without overflow.
  constexpr bool in_floats = FLOATS && (kind == SUM || kind == MAX);
  float partial[SUMS];
#pragma unroll
  for (int place = 0; place < PLACES; place++) {
    const int at = first + offset_of(place);
    if (!whole && at >= walker.length) {
      break;
    }
    Tree::Inputs inputs = args.tree.load(walker, at, args.walk.cols);
    inputs.input0.cells[0] = products[place];
    const Outputs outputs = args.tree.apply(inputs, 0);
#pragma unroll
    for (int sum = 0; sum < SUMS; sum++) {
      const float value = outputs.values[sum];
      if (!in_floats) {
        running[sum].add(outputs.values[sum], outputs.values[OUTPUTS - 1], starts && place == 0);
      } else if (kind == SUM) {
        partial[sum] = fmaf(value, 1.0f / PLACES, place == 0 ? 0 : partial[sum]);
      } else if (place == 0) {
        partial[sum] = value;
      } else {
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(partial[sum]) : "f"(value));
      }
    }
  }
#pragma unroll
  for (int sum = 0; sum < SUMS; sum++) {
    if (in_floats && (whole || first < walker.length)) {
      running[sum].add(double{partial[sum]} * (kind == SUM ? PLACES : 1), 0, starts);
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, SLICES > 4 ? 1 : 2)
    reduce_product(const Arguments args) {
  __shared__ uint4 stages[2][SLICES][STAGE * QUAD];
  const int lane = threadIdx.x % WARP_THREADS;
  const Long last_line = args.walk.lines() - 1;
  // Threads beyond the last line repeat it, since a warp multiplies as one.
  Walker walker = args.walk.walker();
  walker.line += lane / QUAD - lane;
  walker.length = min(args.walk.span, (ALONG ? args.walk.cols : args.walk.rows) - walker.start);
  walker.number = lane % QUAD;
  walker.walkers = QUAD;
  walker.apart = 1;

  const auto fetch = [&](int first) {
    if (first < walker.length && threadIdx.x < STAGE * QUAD) {
      const Long place = walker.start + min(first + threadIdx.x / QUAD, walker.length - 1);
#pragma unroll
      for (int slice = 0; slice < SLICES; slice++) {
        args.places.copy(place, slice, &stages[first / STAGE % 2][slice][threadIdx.x]);
      }
    }
  };
  fetch(0);
  uint4 vectors[LINES][SLICES];
#pragma unroll
  for (int next = 0; next < LINES * SLICES; next++) {
    vectors[next / SLICES][next % SLICES] =
        args.lines.load(min(walker.line + next / SLICES * GROUP, last_line), next % SLICES);
  }

  Running running[LINES * SUMS];
  const auto turn = [&](int first, bool whole) {
    if (first % STAGE == 0) {
      asm volatile("cp.async.wait_all;" ::: "memory");
      __syncthreads();
      fetch(first + STAGE);
    }
    float products[LINES][PLACES] = {};
#pragma unroll
    for (int next = 0; next < SLICES * PLACES / 2; next++) {
      const int slice = next / (PLACES / 2);
      const int place = next % (PLACES / 2) * 2;
      const uint4 cells =
          stages[first / STAGE % 2][slice][(first % STAGE + offset_of(place)) * QUAD + lane];
#pragma unroll
      for (int half = 0; half < 2; half++) {
#pragma unroll
        for (int line = 0; line < LINES; line += 2) {
          multiply(&products[line][place], &products[line + 1][place],
                   half_of(vectors[line][slice], half), half_of(vectors[line + 1][slice], half),
                   half_of(cells, half));
        }
      }
    }
#pragma unroll
    for (int line = 0; line < LINES; line++) {
      Walker on_line = walker;
      on_line.line = min(walker.line + line * GROUP, last_line);
      tally(args, on_line, first + 2 * walker.number, products[line], &running[line * SUMS],
            first == 0, whole);
    }
  };
  int first = 0;
#pragma unroll 1
  for (; first + TURN <= walker.length; first += TURN) {
    turn(first, true);
  }
  int count = first / QUAD;
  if (first < walker.length) {
    turn(first, false);
#pragma unroll
    for (int place = 0; place < PLACES; place++) {
      count += first + 2 * walker.number + offset_of(place) < walker.length;
    }
  }
  hand_in_all(running, count, walker, GROUP, args.walk.lines(), args.target, args.adds);
}
