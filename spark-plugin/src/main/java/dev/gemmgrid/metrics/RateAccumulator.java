package dev.gemmgrid.metrics;

import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.util.AccumulatorV2;

/** The sum of the ranks' speeds. A rank that Spark runs again counts once. */
final class RateAccumulator extends AccumulatorV2<Usage, Double> {
  private static final long serialVersionUID = 1L;

  private final ConcurrentHashMap<Integer, Double> byRank = new ConcurrentHashMap<>();

  @Override
  public boolean isZero() {
    return byRank.isEmpty();
  }

  @Override
  public RateAccumulator copy() {
    var copy = new RateAccumulator();
    copy.merge(this);
    return copy;
  }

  @Override
  public void reset() {
    byRank.clear();
  }

  @Override
  public void add(Usage rank) {
    byRank.put(rank.rank(), rank.teraflopsPerSecond());
  }

  @Override
  public void merge(AccumulatorV2<Usage, Double> other) {
    byRank.putAll(((RateAccumulator) other).byRank);
  }

  @Override
  public Double value() {
    return byRank.values().stream().mapToDouble(Double::doubleValue).sum();
  }
}
