// Merges the tallies of parts, with a walk down a matrix that has a row for each part.
#include "kernel/reduce/tally.cuh"

struct Arguments {
  Walk walk;
  Table parts;
  Table target;
  Long sums;
  Long adds;
};

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) merge(const Arguments args) {
  const Walker walker = args.walk.walker();
#pragma unroll 1
  for (int sum = 0; sum < args.sums; sum++) {
    Fields fields{};
    for (int part = walker.first(); part < walker.length; part += walker.step()) {
      fields = merged(fields, args.parts.get(part, walker.line, sum));
    }
    hand_in(fields, walker, args.target, walker.line, sum, args.adds);
  }
}
