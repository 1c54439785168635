// Op.Finish on cells of the type TYPE, with the activation ACTIVATION and PEAKS peaks.
#include "tiles.cuh"
#include "types.cuh"

enum Activation { NONE, RELU, GELU, RELU_BACKWARD, GELU_BACKWARD };

constexpr Activation activation = ACTIVATION;
constexpr bool is_backward = activation == RELU_BACKWARD || activation == GELU_BACKWARD;
using Real = TYPE::Bits;

// GELU is x times the logistic function of LINEAR x + CUBIC x^3, which equals its tanh form.
constexpr Real LINEAR = 1.5957691216057308;
constexpr Real CUBIC = 0.044715 * 1.5957691216057308;

// What the epilogue lacks is null.
struct Arguments {
  Tiling tiling;
  Real* data;
  const Real* addend;
  double beta;
  const Real* bias;
  Real* pre_activation;
  Alpha<PEAKS> alpha;
};

__device__ Real gate(Real x) {
  return 1 / (1 + exp(-x * (LINEAR + CUBIC * x * x)));
}

__device__ Real gelu_slope(Real x) {
  const Real open = gate(x);
  const Real spread = open * (1 - open);
  // Far out, the polynomial may be infinite.
  return spread == 0 ? open : open + spread * x * (LINEAR + 3 * CUBIC * x * x);
}

__device__ Real activate(Real value, Real before) {
  switch (activation) {
    case RELU:
      return value < 0 ? 0 : value;
    case GELU:
      return value * gate(value);
    case RELU_BACKWARD:
      return before > 0 ? value : 0;
    case GELU_BACKWARD:
      return value * gelu_slope(before);
    default:
      return value;
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) finish(const Arguments args) {
  const Tiling& tiling = args.tiling;
  const double alpha = args.alpha.value();
  const Long top = tiling.top();
  const Long col = tiling.left() + tiling.col();
  const Long count = tiling.cols - col;
  const Pack<Real> bias = args.bias ? load(args.bias + col, count) : Pack<Real>{};
#pragma unroll 1
  for (int turn = 0; turn < PACK && top + tiling.row(turn) < tiling.rows; turn++) {
    const Long at = (top + tiling.row(turn)) * tiling.cols + col;
    Pack<Real> data = load(args.data + at, count);
    const Pack<Real> addend = args.addend ? load(args.addend + at, count) : Pack<Real>{};
    Pack<Real> before = is_backward ? load(args.pre_activation + at, count) : Pack<Real>{};
#pragma unroll
    for (int i = 0; i < PACK; i++) {
      // In FP64, since a scale may lie outside FP32's range where the result does not.
      double sum = alpha * data.cells[i];
      if (args.addend) {
        sum += args.beta * addend.cells[i];
      }
      if (args.bias) {
        sum += bias.cells[i];
      }
      const Real value = static_cast<Real>(sum);
      if (!is_backward) {
        before.cells[i] = value;
      }
      data.cells[i] = activate(value, before.cells[i]);
    }
    if (!is_backward && args.pre_activation) {
      store(args.pre_activation + at, count, before);
    }
    store(args.data + at, count, data);
  }
}
