// KeepBestStep over rows of the type TYPE, by the score SCORE, with one warp a query.
#include "cuda/nvrtc/tiles.cuh"
#include "cuda/nvrtc/types.cuh"

enum Score { DOT, COSINE, L2 };

// How many rough scores a thread loads before it looks at any.
constexpr int BATCH = 16;

struct Arguments {
  const BF16::Bits* rough;
  Long rows;
  Long cols;
  Long length;
  const TYPE::Bits* queries;
  const float* queryNorms;
  const TYPE::Bits* corpus;
  const float* corpusNorms;
  Long firstMatch;
  double threshold;
  double roughness;
  double margin;
  double* best;
  Long capacity;
};

__device__ inline float widen(BF16::Bits bits) { return __uint_as_float(unsigned{bits} << 16); }

// Below this polynomial in a corpus row's norm, its rough score cannot reach the given score.
struct Bound {
  float constant, linear, square;

  __device__ Bound(const Arguments& args, double needed, double norm) {
    const double kept = 1 - args.margin;
    constant = SCORE == DOT  ? needed - fabs(needed) * args.margin
               : SCORE == L2 ? (norm * norm * kept - needed * needed / kept) / 2
                             : 0;
    linear = ((SCORE == COSINE ? needed : 0) - args.roughness) * norm;
    square = SCORE == L2 ? kept / 2 : 0;
  }

  // NaN on either side rules nothing out.
  __device__ bool admits(float rough, float norm) const {
    return !(rough < constant + norm * (linear + square * norm));
  }
};

__device__ double exact_score(const TYPE::Bits* query, const TYPE::Bits* match, Long length) {
  double sum = 0, querySquares = 0, matchSquares = 0;
#pragma unroll 4
  for (Long at = threadIdx.x % WARP_THREADS; at < length; at += WARP_THREADS) {
    const double q = TYPE::decode(query[at]);
    const double m = TYPE::decode(match[at]);
    sum += SCORE == L2 ? (q - m) * (q - m) : q * m;
    querySquares += q * q;
    matchSquares += m * m;
  }
  sum = sum_in_warp(sum);
  if (SCORE != COSINE) {
    return SCORE == L2 ? -sqrt(sum) : sum;
  }
  querySquares = sum_in_warp(querySquares);
  matchSquares = sum_in_warp(matchSquares);
  const double both = querySquares * matchSquares;
  const double norms = both >= 0x1p-1022 ? sqrt(both) : sqrt(querySquares) * sqrt(matchSquares);
  const double cosine = norms == 0 ? 0 : sum / norms;
  return cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

// A heap of (score, match) with the worst at its root. One thread changes it.
struct Heap {
  double* cells;

  __device__ bool worse(Long entry, double score, double match) const {
    return cells[2 * entry] < score || (cells[2 * entry] == score && cells[2 * entry + 1] > match);
  }

  __device__ void put(Long entry, double score, double match) {
    cells[2 * entry] = score;
    cells[2 * entry + 1] = match;
  }

  __device__ void move(Long from, Long to) { put(to, cells[2 * from], cells[2 * from + 1]); }

  __device__ void append(Long count, double score, double match) {
    Long at = count;
    for (; at > 0 && !worse((at - 1) / 2, score, match); at = (at - 1) / 2) {
      move((at - 1) / 2, at);
    }
    put(at, score, match);
  }

  __device__ void replace_worst(Long count, double score, double match) {
    Long at = 0;
    for (Long child = 1; child < count; at = child, child = 2 * child + 1) {
      if (child + 1 < count && worse(child + 1, cells[2 * child], cells[2 * child + 1])) {
        child++;
      }
      if (!worse(child, score, match)) {
        break;
      }
      move(child, at);
    }
    put(at, score, match);
  }
};

// Every thread of a warp has the same.
struct Query {
  const Arguments& args;
  Long row;
  double* best;
  Long count;
  double needed;

  __device__ bool full() const { return count == args.capacity; }

  __device__ void consider(Long col) {
    const double score = exact_score(args.queries + row * args.length,
                                     args.corpus + col * args.length, args.length);
    // A later row loses a tie.
    if (!(full() ? score > needed : score >= needed)) {
      return;
    }
    double worst = 0;
    if (threadIdx.x % WARP_THREADS == 0) {
      Heap heap{best + 1};
      const double match = args.firstMatch + col;
      full() ? heap.replace_worst(count, score, match) : heap.append(count, score, match);
      worst = best[1];
    }
    count += full() ? 0 : 1;
    worst = __shfl_sync(~0u, worst, 0);
    needed = full() ? worst : needed;
  }
};

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) keep_best(const Arguments args) {
  const Long row = (Long{blockIdx.x} * BLOCK_THREADS + threadIdx.x) / WARP_THREADS;
  if (row >= args.rows) {
    return;
  }
  const int thread = threadIdx.x % WARP_THREADS;
  double* best = args.best + row * (1 + 2 * args.capacity);
  const Long count = static_cast<Long>(best[0]);
  Query query{args, row, best, count, count == args.capacity ? best[1] : args.threshold};
  const float norm = args.queryNorms[row];
  const BF16::Bits* roughRow = args.rough + row * args.cols;
  Bound bound(args, query.needed, norm);
  __syncwarp();
  for (Long first = 0; first < args.cols; first += BATCH * WARP_THREADS) {
    if (SCORE != L2 && norm == 0 && (query.full() || query.needed > 0)) {
      break;  // All that follow score 0.
    }
    float rough[BATCH], norms[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const Long col = first + i * WARP_THREADS + thread;
      rough[i] = col < args.cols ? widen(__ldcs(roughRow + col)) : 0;
      norms[i] = col < args.cols ? __ldg(args.corpusNorms + col) : 0;
    }
    unsigned admitted = 0;
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const bool inside = first + i * WARP_THREADS + thread < args.cols;
      admitted |= static_cast<unsigned>(inside && bound.admits(rough[i], norms[i])) << i;
    }
    if (!__any_sync(~0u, admitted)) {
      continue;
    }
#pragma unroll 1
    for (int i = 0; i < BATCH; i++) {
      for (unsigned left = __ballot_sync(~0u, admitted >> i & 1); left != 0; left &= left - 1) {
        const Long col = first + i * WARP_THREADS + __ffs(left) - 1;
        // The bound may have risen since.
        if (bound.admits(widen(roughRow[col]), args.corpusNorms[col])) {
          query.consider(col);
          bound = Bound(args, query.needed, norm);
        }
      }
    }
  }
  if (thread == 0) {
    best[0] = query.count;
  }
}
