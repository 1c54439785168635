// What the code that TreeKernel renders builds on.
#include "kernel/map/walk.cuh"

template <class T>
struct alignas(WIDTH * sizeof(T) < 16 ? WIDTH * sizeof(T) : 16) Cells {
  T cells[WIDTH];
};

// An input, which meets all rows or all columns unless it has them.
template <class T, bool has_rows, bool has_cols>
struct Input {
  const T* cells;

  __device__ Cells<T> load(const Walker& walker, int at, Long cols) const {
    const T* from = walker.cell(cells, has_rows * (has_cols ? cols : 1), has_cols, at);
    Cells<T> loaded;
    if constexpr (has_cols) {
      loaded = *reinterpret_cast<const Cells<T>*>(from);
    } else {
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        loaded.cells[i] = *from;
      }
    }
    return loaded;
  }
};

// The compiler drops the widening of a float that is stored as one.
struct Outputs {
  double values[OUTPUTS];
};

// Calls take(at, outputs) for each WIDTH cells of a walker. It first loads the inputs of
// TURNS such calls, since one load a thread does not keep the memory busy.
template <class Tree, class Take>
__device__ __forceinline__ void for_each(const Tree& tree, const Walker& walker, Long cols,
                                         Take take) {
#pragma unroll 1
  for (int first = walker.first(); first < walker.length; first += TURNS * walker.step()) {
    typename Tree::Inputs inputs[TURNS];
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const int at = min(first + turn * walker.step(), walker.length - (ALONG ? WIDTH : 1));
      inputs[turn] = tree.load(walker, at, cols);
    }
    Outputs outputs[TURNS][WIDTH];
#pragma unroll
    for (int cell = 0; cell < TURNS * WIDTH; cell++) {
      outputs[cell / WIDTH][cell % WIDTH] = tree.apply(inputs[cell / WIDTH], cell % WIDTH);
    }
    // With only the second case, the compiler would put off each turn's loads until its test.
    if (first + (TURNS - 1) * walker.step() < walker.length) {
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++) {
        take(first + turn * walker.step(), outputs[turn]);
      }
    } else {
#pragma unroll
      for (int turn = 0; turn < TURNS - 1; turn++) {
        if (first + turn * walker.step() < walker.length) {
          take(first + turn * walker.step(), outputs[turn]);
        }
      }
      return;
    }
  }
}

// As in the class Gelu.
template <class T>
__device__ T gelu_gate(T x) {
  return 1 / (1 + exp(-x * (T(GELU_LINEAR) + T(GELU_CUBIC) * x * x)));
}

template <class T>
__device__ T gelu_slope(T x) {
  const T gate = gelu_gate(x);
  const T spread = gate * (1 - gate);
  return spread == 0 ? gate : gate + spread * x * (T(GELU_LINEAR) + T(3 * GELU_CUBIC) * x * x);
}
