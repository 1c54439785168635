// Tallies the outputs of the Tree that is rendered before this, for each part of each line.
#include "kernel/reduce/tally.cuh"

constexpr int LINES = ALONG ? 1 : WIDTH;
constexpr int SUMS = kind == SUM ? OUTPUTS : 1;

struct Arguments {
  Walk walk;
  Tree tree;
  Table target;
  Long adds;
};

// One thread's cells of a line, in a form to which a cell is cheap to add.
struct Running {
  double pivot = 0;  // The largest value, or the origin.
  double position = 0;
  double sum = 0;
  double squares = 0;      // Of the distances from the origin, each times the scale.
  double scale = 0x1p600;  // It falls as distances grow.

  __device__ void add(double value, double at, bool first) {
    if (kind == SUM) {
      sum += value;
    } else if (kind == MAX || kind == ARG_MAX) {
      if (first || beats(value, kind == MAX ? 0 : at, pivot, position)) {
        pivot = value;
        position = kind == MAX ? 0 : at;
      }
    } else {
      pivot = first && isfinite(value) ? value : pivot;
      const double distance = value - pivot;
      sum += distance;
      if (kind == SPREAD) {
        add_square(distance);
      }
    }
  }

  __device__ void add_square(double distance) {
#pragma unroll 1
    while (fabs(distance * scale) > 0x1p400 && scale >= 1) {
      scale *= 0x1p-600;
      squares = squares * 0x1p-600 * 0x1p-600;
    }
    squares = fma(distance * scale, distance * scale, squares);
  }

  // The origin is one of a thread's few values, so the subtraction loses few digits.
  __device__ Fields fields(double count) const {
    const double mean = sum / count;
    const double spread = squares - (sum * scale) * (mean * scale);
    const double all[] = {kind == SUM ? sum : count, pivot,
                          kind == MEAN ? sum : kind == SPREAD ? mean : position,
                          sqrt(spread < 0 ? 0 : spread) / scale};
    Fields fields;
#pragma unroll
    for (int field = 0; field < FIELDS; field++) {
      fields.at[field] = all[field];
    }
    return fields;
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) reduce(const Arguments args) {
  const Walker walker = args.walk.walker();
  Running running[LINES * SUMS];
  int count = 0;
  for_each(args.tree, walker, args.walk.cols, [&](int, const Outputs* outputs) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
#pragma unroll
      for (int sum = 0; sum < SUMS; sum++) {
        running[i % LINES * SUMS + sum].add(outputs[i].values[sum], outputs[i].values[OUTPUTS - 1],
                                            i < LINES && count == 0);
      }
    }
    count += WIDTH / LINES;
  });
  // Each moves up in turn, which keeps them in registers with only one copy of the code.
#pragma unroll 1
  for (int next = 0; next < LINES * SUMS; next++) {
    hand_in(running[0].fields(count), walker, args.target, walker.line + next / SUMS, next % SUMS,
            args.adds);
#pragma unroll
    for (int i = 1; i < LINES * SUMS; i++) {
      running[i - 1] = running[i];
    }
  }
}
