// Stores the outputs of the Tree that is rendered before this. OUTPUT_BYTES has a digit for each.
struct Arguments {
  Walk walk;
  Tree tree;
  void* targets[OUTPUTS];
};

template <class T>
__device__ void store_output(T* target, const Outputs* outputs, int number) {
  Cells<T> rounded;
#pragma unroll
  for (int i = 0; i < WIDTH; i++) {
    rounded.cells[i] = outputs[i].values[number];
  }
  *reinterpret_cast<Cells<T>*>(target) = rounded;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) map(const Arguments args) {
  const Long cols = args.walk.cols;
  const Walker walker = args.walk.walker();
  for_each(args.tree, walker, cols, [&](int at, const Outputs* outputs) {
#pragma unroll
    for (int number = 0; number < OUTPUTS; number++) {
      void* target = args.targets[number];
      if (OUTPUT_BYTES[number] == '4') {
        store_output(walker.cell(static_cast<float*>(target), cols, 1, at), outputs, number);
      } else {
        store_output(walker.cell(static_cast<double*>(target), cols, 1, at), outputs, number);
      }
    }
  });
}
