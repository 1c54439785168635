// Tallies the outputs of a Tree whose first input is a product, which never leaves the registers.
#include "kernel/gemm/tensor_cores.cuh"
#include "kernel/reduce/running.cuh"

// An operand as vectors along the inner axis, which are packed if a chunk is one aligned load.
template <bool packed>
struct Operand {
  const unsigned short* cells;
  Long vector_step;
  Long cell_step;
  Long inner;

  // Two cells of a slice. They are zeros beyond the vector's end.
  __device__ unsigned pair(Long vector, int slice, int offset) const {
    const int at = slice * QUAD * CHUNK + offset;
    const unsigned short* from = cells + vector * vector_step + at * (packed ? 1 : cell_step);
    const auto has = [&](int cell) { return slice < SLICES - 1 || at + cell < inner; };
    if (packed) {
      return has(0) ? *reinterpret_cast<const unsigned*>(from) : 0;
    }
    const unsigned low = has(0) ? from[0] : 0;
    const unsigned high = has(1) ? from[cell_step] : 0;
    return low | high << 16;
  }

  // Begins to copy a chunk of a slice into shared memory.
  __device__ void copy(Long vector, int slice, int offset, uint4* to) const {
    const int at = slice * QUAD * CHUNK + offset;
    if (!packed) {
      *to = {pair(vector, slice, offset), pair(vector, slice, offset + 2),
             pair(vector, slice, offset + 4), pair(vector, slice, offset + 6)};
    } else if (slice == SLICES - 1 && at >= inner) {
      *to = {};
    } else {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)),
                   "l"(cells + vector * vector_step + at)
                   : "memory");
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

// Adds the products at a thread's places of one line, which are all on it if `whole`.
__device__ __forceinline__ void tally(const Arguments& args, const Walker& walker, int first,
                                      const float* products, Running* running, bool starts,
                                      bool whole) {
  // Widening each float would take as long as the product. Shares of them cannot overflow.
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
  __shared__ Stage stages[2];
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
    const int place = threadIdx.x / QUAD;
    if (first < walker.length && place < TURN) {
#pragma unroll
      for (int slice = 0; slice < SLICES; slice++) {
        args.places.copy(walker.start + min(first + place, walker.length - 1), slice,
                         walker.number * CHUNK,
                         &stages[first / TURN % 2][slice * QUAD + walker.number][place]);
      }
    }
  };
  fetch(0);
  Pairs lines[LINES];
#pragma unroll
  for (int next = 0; next < LINES * CHUNKS; next++) {
    const int chunk = next % CHUNKS;
    lines[next / CHUNKS][chunk] =
        args.lines.pair(min(walker.line + next / CHUNKS * GROUP, last_line), chunk / QUAD,
                        chunk % QUAD * CHUNK + 2 * walker.number);
  }

  Running running[LINES * SUMS];
  const auto turn = [&](int first, bool whole) {
    await_stage();
    fetch(first + TURN);
#pragma unroll
    for (int top = 0; top < LINES; top += AT_ONCE) {
      float products[AT_ONCE][PLACES] = {};
      multiply(&lines[top], stages[first / TURN % 2], products);
#pragma unroll
      for (int line = top; line < top + AT_ONCE; line++) {
        Walker on_line = walker;
        on_line.line = min(walker.line + line * GROUP, last_line);
        tally(args, on_line, first + 2 * walker.number, products[line - top], &running[line * SUMS],
              first == 0, whole);
      }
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
