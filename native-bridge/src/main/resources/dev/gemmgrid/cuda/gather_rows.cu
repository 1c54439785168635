// Sets row i of target to row rows[i] of source, or to zeros where rows[i] is negative. A row is
// `words` 32-bit words, so one kernel serves every element type. A block's x runs along a row and
// its y across rows; the grid is the other way round, since only its x may be large.
extern "C" __global__ void gather_rows(const unsigned* __restrict__ source,
                                       const long long* __restrict__ rows,
                                       unsigned* __restrict__ target,
                                       long long count,
                                       long long words) {
  const long long row = static_cast<long long>(blockIdx.x) * blockDim.y + threadIdx.y;
  if (row >= count) {
    return;
  }
  const long long from = rows[row];
  const long long stride = static_cast<long long>(gridDim.y) * blockDim.x;
  for (long long word = blockIdx.y * blockDim.x + threadIdx.x; word < words; word += stride) {
    target[row * words + word] = from < 0 ? 0u : source[from * words + word];
  }
}
