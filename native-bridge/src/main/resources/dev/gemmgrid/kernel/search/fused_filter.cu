// Scores on Hopper's tensor cores, and filters the sums in their registers.
//
// A cluster of two blocks takes one span of queries, and a chunk of the tiles in its range. In each
// block, one thread copies slabs into a ring of stages, half of each for both blocks. Two groups of
// four warps multiply 64 queries each, so that one can filter while the other has the tensor cores.
#include "kernel/search/hopper.cuh"
#include "kernel/search/notebook.cuh"

constexpr int BLOCKS = 2;
constexpr int WARPS = 8;  // Those of a block that multiply.
constexpr int HALF_BYTES = TILE / BLOCKS * SLAB * sizeof(FP16::Bits);
// Shared memory has room for so many half slabs, and then for the queues and the barriers.
constexpr int HALVES = 14;
constexpr int MOST_STAGES = 6;
constexpr int MOST_RESIDENT_SLABS = 6;

struct Shared {
  char halves[HALVES][HALF_BYTES];
  Note queues[WARPS][WARP_THREADS];
  Long filled[MOST_STAGES];
  Long drained[MOST_STAGES];
};

struct Arguments {
  Search search;
  const int4* spans;
  Long spanCount;
  // So many spans take each chunk in turn, so that their queries stay in L2 and the chunk is read
  // once.
  Long bundle;
  Long chunks;
  Long chunkTiles;
  // Counted from the start of each span's range.
  Long firstTile;
  Long endTile;
};

// Narrow queries stay in shared memory, and wide ones pass through the stages too.
struct Ring {
  Shared& shared;
  int slabs;
  bool keepsQueries = slabs <= MOST_RESIDENT_SLABS;
  int stages = keepsQueries ? min(MOST_STAGES, (HALVES - slabs) / BLOCKS) : HALVES / (BLOCKS + 1);
  int stage = 0;
  int parity = 0;

  __device__ Barrier filled() const { return {address_of(shared.filled + stage)}; }
  __device__ Barrier drained() const { return {address_of(shared.drained + stage)}; }
  __device__ unsigned slots() const { return address_of(shared.halves[BLOCKS * stage]); }
  __device__ unsigned queries(int slab) const {
    return address_of(shared.halves[BLOCKS * stages + (keepsQueries ? slab : stage)]);
  }

  __device__ void advance() {
    stage = stage + 1 == stages ? 0 : stage + 1;
    parity ^= stage == 0;
  }
};

__device__ inline const char* half_slab(const Rows& rows, Long tile, int slab) {
  return reinterpret_cast<const char*>(rows.rough) +
         ((tile * rows.slabs() + slab) * BLOCKS + blockIdx.x % BLOCKS) * HALF_BYTES;
}

__device__ inline void copy_slabs(const Search& search, Ring ring, int queryTile, int firstTile,
                                  int endTile) {
  for (int tile = firstTile; tile < endTile; tile++) {
    const bool bringsQueries = !ring.keepsQueries || tile == firstTile;
    for (int slab = 0; slab < ring.slabs; slab++, ring.advance()) {
      ring.drained().await(ring.parity ^ 1);
      ring.filled().arrive_expecting((BLOCKS + bringsQueries) * HALF_BYTES);
      if (bringsQueries) {
        copy_in(ring.queries(slab), half_slab(search.queries, queryTile, slab), HALF_BYTES,
                ring.filled());
      }
      copy_into_both(ring.slots() + blockIdx.x % BLOCKS * HALF_BYTES,
                     half_slab(search.corpus, tile, slab), HALF_BYTES, ring.filled());
    }
  }
}

__device__ __forceinline__ void multiply_tile(Ring& ring, float (&sums)[SUMS]) {
  Barrier inUse{};
  for (int slab = 0; slab < ring.slabs; slab++, ring.advance()) {
    const Long queries =
        descriptor_of(ring.queries(slab) + threadIdx.x / GROUP_THREADS * HALF_BYTES / 2);
    const Long slots = descriptor_of(ring.slots());
    ring.filled().await(ring.parity);
    begin_products();
#pragma unroll
    for (int step = 0; step < SLAB / 16; step++) {
      multiply(sums, queries + 2 * step, slots + 2 * step, step > 0 || slab > 0);
    }
    end_products();
    await_earlier_products();
    if (slab > 0 && lane() < BLOCKS) {
      inUse.arrive_in(lane());
    }
    inUse = ring.drained();
  }
  await_products(sums);
  if (lane() < BLOCKS) {
    inUse.arrive_in(lane());
  }
}

// A thread has two queries, 8 apart, and two slots of every 8. Its offers take the queries in turn.
constexpr int OFFERS = SUMS / OFFER;
constexpr unsigned OFFERS_OF_FIRST = 0x5555;

__device__ constexpr int sum_of(int offer, int i) {
  return offer / 2 * 16 + i / 2 * 4 + offer % 2 * 2 + i % 2;
}
__device__ constexpr int slot_of(int offer, int i) { return offer / 2 * 32 + i / 2 * 8 + i % 2; }

// Turns the sums into upper bounds, and gives a bit for each offer that has a hit.
__device__ __forceinline__ unsigned sift(float (&sums)[SUMS], const Sieve (&sieves)[2],
                                         const Weight* weights) {
  unsigned hits = 0;
#pragma unroll
  for (int offer = 0; offer < OFFERS; offer++) {
    float top = 0;
#pragma unroll
    for (int i = 0; i < OFFER; i++) {
      float& sum = sums[sum_of(offer, i)];
      sum = sieves[offer % 2].bound.upper(sum, weight_at(weights, slot_of(offer, i)));
      top = i == 0 ? sum : fmaxf(top, sum);
    }
    hits |= static_cast<unsigned>(top >= sieves[offer % 2].floor) << offer;
  }
  return hits;
}

// Registers cannot be indexed, so it branches to the offer, on which the warp agrees.
template <int FIRST = 0, int COUNT = OFFERS>
__device__ __forceinline__ void pick(const float (&sums)[SUMS], int offer, float (&values)[OFFER]) {
  if constexpr (COUNT == 1) {
#pragma unroll
    for (int i = 0; i < OFFER; i++) {
      asm volatile("mov.b32 %0, %1;" : "=f"(values[i]) : "f"(sums[sum_of(FIRST, i)]));
    }
  } else if (offer < FIRST + COUNT / 2) {
    pick<FIRST, COUNT / 2>(sums, offer, values);
  } else {
    pick<FIRST + COUNT / 2, COUNT / 2>(sums, offer, values);
  }
}

__device__ __forceinline__ void filter_tiles(const Search& search, Ring ring, int4 span,
                                             int firstTile, int endTile) {
  const int warp = threadIdx.x / WARP_THREADS;
  const int firstQuery = span.x / TILE * TILE + (blockIdx.x % BLOCKS * WARPS + warp) * 16;
  const auto query_of = [&](int which) { return firstQuery + lane() / 4 + 8 * which; };
  const auto sieve_of = [&](int query) {
    return Sieve(search, query, query >= span.x && query < span.y, make_int2(span.z, span.w));
  };
  const Sieve sieves[2] = {sieve_of(query_of(0)), sieve_of(query_of(1))};
  Notebook notebook{search, ring.shared.queues[warp], firstQuery,
                    __any_sync(~0u, sieves[0].dropsZeros || sieves[1].dropsZeros) != 0,
                    search.progress + blockIdx.x * WARPS + warp};
  float sums[SUMS];
  for (int tile = firstTile; tile < endTile; tile++) {
    const int firstSlot = tile * TILE + lane() % 4 * 2;
    if (SCORE != COSINE) {
      asm volatile(
          "prefetch.global.L1 [%0];" ::"l"(search.corpus.weights + tile * TILE + lane() * 8));
    }
    multiply_tile(ring, sums);
    unsigned hits = sift(sums, sieves, search.corpus.weights + firstSlot);
    if (notebook.dropsZeros) {
#pragma unroll 1
      for (int which = 0; which < 2; which++) {
        const unsigned own = OFFERS_OF_FIRST << which;
        hits &= (hits & own) == own && search.passes_over(query_of(which), tile) ? ~own : ~0u;
      }
    }
    for (unsigned left = PAIRS && notebook.done == FINISHED ? 0 : __reduce_or_sync(~0u, hits); left;
         left &= left - 1) {
      const int offer = __ffs(left) - 1;
      const float floor = offer % 2 ? sieves[1].floor : sieves[0].floor;
      float values[OFFER];
      pick(sums, offer, values);
      notebook.offer(values, hits >> offer & 1 ? floor : not_a_number(),
                     offer % 2 ? sieves[1].range : sieves[0].range, query_of(offer % 2),
                     [&](int i) { return firstSlot + slot_of(offer, i); });
    }
  }
  notebook.flush();
  notebook.close();
}

extern "C" __global__ void __cluster_dims__(BLOCKS, 1, 1) __launch_bounds__(3 * GROUP_THREADS, 1)
    fused_filter(const __grid_constant__ Arguments args) {
  extern __shared__ __align__(1024) char memory[];
  const Search& search = args.search;
  const unsigned cluster = blockIdx.x / BLOCKS, bundle = args.bundle, chunks = args.chunks;
  const unsigned number = cluster / (bundle * chunks) * bundle + cluster % bundle;
  if (number >= args.spanCount) {
    return;
  }
  const int4 span = args.spans[number];
  const int firstTile =
      span.z / TILE + args.firstTile + cluster / bundle % chunks * args.chunkTiles;
  const int endTile = min(min(firstTile + args.chunkTiles, span.z / TILE + args.endTile),
                          Long{span.w + TILE - 1} / TILE);
  if (firstTile >= endTile) {
    return;
  }
  if (PAIRS) {
    // Both blocks must see the same, before either goes on to change it.
    const int unfinished = __syncthreads_or(
        search.progress[cluster * BLOCKS * WARPS + threadIdx.x % (BLOCKS * WARPS)] != FINISHED);
    if (!unfinished) {
      return;
    }
  }
  Ring ring{*reinterpret_cast<Shared*>(memory), search.corpus.slabs()};
  if (threadIdx.x < MOST_STAGES) {
    Barrier{address_of(ring.shared.filled + threadIdx.x)}.expect_arrivals(1);
    Barrier{address_of(ring.shared.drained + threadIdx.x)}.expect_arrivals(BLOCKS * WARPS);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  meet_cluster();
  if (threadIdx.x >= WARPS * WARP_THREADS) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == WARPS * WARP_THREADS) {
      copy_slabs(search, ring, span.x / TILE, firstTile, endTile);
    }
    __syncwarp();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    filter_tiles(search, ring, span, firstTile, endTile);
  }
  // The other block still arrives at this one's barriers.
  meet_cluster();
}
