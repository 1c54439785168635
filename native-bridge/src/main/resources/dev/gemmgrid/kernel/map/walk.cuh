// How threads share out the cells of a tree's step. A thread keeps to one row and walks along it if
// ALONG, and otherwise to WIDTH neighbouring columns and walks down them. Its twin is ThreadWalk.
#include "cuda/nvrtc/tiles.cuh"

// The threads of a block that keep to the same lines are their walkers.
struct Walker {
  Long line;   // Its row, or its first column.
  Long start;  // Where on that line its block's part begins.
  int length;  // Of that part, or 0 if there is no such line.
  int number;
  int walkers;
  int apart;  // From one walker's thread to the next one's.
  unsigned part;

  __device__ int first() const { return ALONG ? number * WIDTH : number; }
  __device__ int step() const { return ALONG ? walkers * WIDTH : walkers; }

  // Where its part begins in a matrix whose rows and columns lie so far apart, and the place `at`.
  template <class T>
  __device__ T* cell(T* matrix, Long row_step, Long col_step, unsigned at) const {
    T* first = matrix + (ALONG ? line : start) * row_step + (ALONG ? start : line) * col_step;
    return first + at * (ALONG ? col_step : row_step);
  }
};

// A block has 2^shift threads side by side, and takes `span` places of the lines of one tile.
struct Walk {
  Long rows;
  Long cols;
  Long shift;
  Long tiles;
  Long span;

  __device__ Long lines() const { return ALONG ? rows : cols; }

  __device__ Walker walker() const {
    const int across = 1 << shift;
    const int down = BLOCK_THREADS >> shift;
    const int x = threadIdx.x & (across - 1);
    const int y = threadIdx.x >> shift;
    const Long tile = blockIdx.x % static_cast<unsigned>(tiles);
    const unsigned part = blockIdx.x / static_cast<unsigned>(tiles);
    const Long line = ALONG ? tile * down + y : (tile * across + x) * WIDTH;
    const Long start = part * span;
    const int length = line < lines() ? min(span, (ALONG ? cols : rows) - start) : 0;
    return {line, start, length, ALONG ? x : y, ALONG ? across : down, ALONG ? 1 : across, part};
  }
};
