// The alpha and beta of a cuBLASLt call whose alpha depends on PEAKS peaks, for one block.
#include "tiles.cuh"

struct Arguments {
  float* alpha_target;
  float* beta_target;
  double beta;
  Long accumulate;  // The old C is then part of the sum that alpha multiplies.
  Alpha<PEAKS> alpha;
};

extern "C" __global__ void scalars(const Arguments args) {
  const double alpha = args.alpha.value();
  if (threadIdx.x == 0) {
    *args.alpha_target = static_cast<float>(alpha);
    *args.beta_target = static_cast<float>(args.accumulate ? alpha : args.beta);
  }
}
