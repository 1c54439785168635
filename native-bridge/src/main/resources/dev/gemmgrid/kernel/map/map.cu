// Stores the outputs of the Tree that is rendered before this. OUTPUT_BYTES has a digit for each.
struct Arguments {
  Walk walk;
  Tree tree;
  void* targets[OUTPUTS];
};

template <class T>
__device__ void store_output(void* target, Long cell, const Outputs* outputs, int number) {
  Cells<T> rounded;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) {
    rounded.cells[i] = outputs[i].values[number];
  }
  *reinterpret_cast<Cells<T>*>(static_cast<T*>(target) + cell) = rounded;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) map(const Arguments args) {
  const Long cols = args.walk.cols;
  for_each(args.tree, args.walk.walker(), cols, [&](Long row, Long col, const Outputs* outputs) {
#pragma unroll
    for (int number = 0; number < OUTPUTS; number++) {
      if (OUTPUT_BYTES[number] == '4') {
        store_output<float>(args.targets[number], row * cols + col, outputs, number);
      } else {
        store_output<double>(args.targets[number], row * cols + col, outputs, number);
      }
    }
  });
}
