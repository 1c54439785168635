// What the code that TreeKernel renders builds on.
#include "kernel/map/walk.cuh"

template <class T>
struct alignas(WIDTH == 1 ? sizeof(T) : 16) Cells {
  T cells[WIDTH];
};

// An input, which meets all rows or all columns unless it has them.
template <class T, bool has_rows, bool has_cols>
struct Input {
  const T* cells;

  __device__ Cells<T> load(Long row, Long col, Long cols) const {
    if (has_cols) {
      return *reinterpret_cast<const Cells<T>*>(cells + (has_rows ? row * cols : 0) + col);
    }
    Cells<T> same;
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      same.cells[i] = cells[has_rows ? row : 0];
    }
    return same;
  }
};

// The compiler drops the widening of a float that is stored as one.
struct Outputs {
  double values[OUTPUTS];
};

// Calls take(row, col, outputs) for each WIDTH cells of a walker. It first loads the inputs of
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
      inputs[turn] = tree.load(walker.row(at), walker.col(at), cols);
    }
    Outputs outputs[TURNS][WIDTH];
#pragma unroll
    for (int cell = 0; cell < TURNS * WIDTH; cell++) {
      outputs[cell / WIDTH][cell % WIDTH] = tree.apply(inputs[cell / WIDTH], cell % WIDTH);
    }
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const int at = first + turn * walker.step();
      if (at < walker.length) {
        take(walker.row(at), walker.col(at), outputs[turn]);
      }
    }
  }
}

// As in the class Gelu.
constexpr double GELU_LINEAR = 1.5957691216057308;
constexpr double GELU_CUBIC = 0.044715 * GELU_LINEAR;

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
