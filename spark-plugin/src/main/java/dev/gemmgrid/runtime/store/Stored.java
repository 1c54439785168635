package dev.gemmgrid.runtime.store;

import java.util.List;

/** A store, and where its slabs were when it was made. Only speed depends on them staying there. */
public record Stored(Store store, List<Shard> shards) {}
