// The tally TALLY, whose twin is TallyTable. Each sum of a SUM counts as a tally of one field.
#include "kernel/map/walk.cuh"

enum Kind { SUM, MAX, ARG_MAX, MEAN, SPREAD };

constexpr Kind kind = TALLY;

struct Fields {
  double at[FIELDS];
};

// Where tallies lie: those of one part after those of the last.
struct Table {
  double* cells;
  Long line_step;
  Long field_step;
  Long part_step;

  __device__ double& cell(Long part, Long line, int field) const {
    return cells[part * part_step + line * line_step + field * field_step];
  }

  __device__ Fields get(Long part, Long line, int sum) const {
    Fields fields;
#pragma unroll
    for (int field = 0; field < FIELDS; field++) {
      fields.at[field] = cell(part, line, sum + field);
    }
    return fields;
  }
};

__device__ inline bool beats(double value, double position, double best, double best_position) {
  const bool tie = value == best || (value != value && best != best);
  return tie ? position < best_position : value > best || value != value;
}

// Unlike norm3d, it keeps a NaN beside an infinity.
__device__ inline double norm_of(double a, double b, double c) {
  const double size = a + b + fabs(c);
  const double scale = size > 0x1p400 ? 0x1p-600 : size < 0x1p-400 ? 0x1p600 : 1;
  a *= scale;
  b *= scale;
  c *= scale;
  return sqrt(a * a + b * b + c * c) / scale;
}

template <Kind of = kind>
__device__ Fields merged(Fields ours, Fields theirs) {
  const double before = ours.at[0];
  const double count = theirs.at[0];
  const double total = before + count;
  if constexpr (of != SUM) {
    if (before == 0 || count == 0) {
      return count == 0 ? ours : theirs;
    }
  }
  if constexpr (of == MAX || of == ARG_MAX) {
    if (beats(theirs.at[1], theirs.at[FIELDS - 1], ours.at[1], ours.at[FIELDS - 1])) {
      ours = theirs;
    }
  } else if constexpr (of == MEAN) {
    ours.at[2] += theirs.at[2] + count * (theirs.at[1] - ours.at[1]);
  } else if constexpr (of == SPREAD) {
    const double mean = theirs.at[2] + (theirs.at[1] - ours.at[1]);
    const double share = count / total;
    ours.at[3] = norm_of(ours.at[3], theirs.at[3], (mean - ours.at[2]) * sqrt(before * share));
    ours.at[2] = ours.at[2] * (before / total) + mean * share;
  }
  ours.at[0] = total;
  return ours;
}

// Merges the tallies of a line's walkers, pair by pair, and stores them or adds them to what is
// stored. All threads of a block must call it.
__device__ __forceinline__ void hand_in(Fields fields, const Walker& walker, const Table& table,
                                        Long line, int sum, bool adds) {
  __shared__ Fields all[BLOCK_THREADS];
#pragma unroll 1
  for (int half = walker.walkers / 2; half > 0; half /= 2) {
    if (walker.number >= half && walker.number < 2 * half) {
      all[threadIdx.x] = fields;
    }
    __syncthreads();
    if (walker.number < half) {
      fields = merged(fields, all[threadIdx.x + half * walker.apart]);
    }
  }
  __syncthreads();
  if (walker.number == 0 && walker.length > 0) {
    if (adds) {
      fields = merged(table.get(walker.part, line, sum), fields);
    }
#pragma unroll
    for (int field = 0; field < FIELDS; field++) {
      table.cell(walker.part, line, sum + field) = fields.at[field];
    }
  }
}
