// Tallies the outputs of the Tree that is rendered before this, for each part of each line.
#include "kernel/reduce/running.cuh"

constexpr int LINES = ALONG ? 1 : WIDTH;

struct Arguments {
  Walk walk;
  Tree tree;
  Table target;
  Long adds;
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
  hand_in_all(running, count, walker, 1, args.walk.lines(), args.target, args.adds);
}
