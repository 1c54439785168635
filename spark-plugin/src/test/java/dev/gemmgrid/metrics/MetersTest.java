package dev.gemmgrid.metrics;

import static org.junit.jupiter.api.Assertions.assertEquals;

import com.codahale.metrics.MetricRegistry;
import java.util.List;
import org.junit.jupiter.api.Test;

class MetersTest {
  private static final Usage FIRST = new Usage(0, true, 2, 6e12, 1000, 0.25);
  private static final Usage SECOND = new Usage(1, true, 4, 4e12, 200, 1);

  @Test
  void totalsAddUpAndTheSpeedIsTheLastJobs() {
    var registry = new MetricRegistry();
    Totals.startOnDriver(registry);
    Totals.ofApplication().add(List.of(new Usage(0, false, 8, 1e12, 30, 0)));
    Totals.ofApplication().add(List.of(FIRST, SECOND));

    assertEquals(1230, registry.counter("application.bytesMoved").getCount());
    assertEquals(450, registry.counter("application.bytesHidden").getCount());
    assertEquals(6.0, registry.getGauges().get("application.gpuSeconds").getValue());
    assertEquals(11e12, registry.getGauges().get("application.flops").getValue());
    assertEquals(4.0, registry.getGauges().get("application.tflopsPerSecond").getValue());
  }

  @Test
  void aRankThatRunsAgainDoesNotRaiseItsStagesSpeed() {
    var stage = new RateAccumulator();
    for (Usage rank : List.of(FIRST, SECOND, FIRST)) {
      var task = stage.copyAndReset();
      task.add(rank);
      stage.merge(task);
    }
    assertEquals(4.0, stage.value());
  }
}
