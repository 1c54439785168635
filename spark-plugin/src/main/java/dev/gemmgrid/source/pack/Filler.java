package dev.gemmgrid.source.pack;

import dev.gemmgrid.layout.Occupancy;
import dev.gemmgrid.program.Indices;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Puts the rows of one partition, which have one width, into slabs. */
interface Filler {
  /** Takes the row that its cursor is at, and returns its checksum. */
  long add();

  /** Stores what it has not stored yet. */
  void store();

  /** How many rows there are up to the end of each slab. */
  Indices slabEnds();

  /** The segments that the rows use, in this order of them, or null if all use all. */
  @Nullable List<Occupancy.Band> bands(Indices order);
}
