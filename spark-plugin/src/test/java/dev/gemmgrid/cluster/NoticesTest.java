package dev.gemmgrid.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NoticesTest {
  private final List<String> logged = new ArrayList<>();

  @ParameterizedTest
  @ValueSource(
      strings = {"spark.authenticate", "spark.network.crypto.enabled", "spark.ssl.rpc.enabled"})
  void aSecuredApplicationHearsOfNcclOnce(String setting) {
    Notices notices = with(setting, true);
    notices.before(assignment(Backend.CUDA, 2), true);
    notices.before(assignment(Backend.CUDA, 4), true);
    assertEquals(
        List.of(
            "gemmgrid: Spark's authentication and encryption do not cover NCCL's traffic between GPUs. Keep it on a private network."),
        logged);
  }

  @Test
  void nothingIsSaidWithoutNcclOrWithoutSecurity() {
    Notices notices = with("spark.authenticate", true);
    notices.before(assignment(Backend.CUDA, 2), false);
    notices.before(assignment(Backend.CUDA, 1), true);
    notices.before(assignment(Backend.CPU, 2), true);
    with("spark.authenticate", false).before(assignment(Backend.CUDA, 2), true);
    assertEquals(List.of(), logged);
  }

  private Notices with(String setting, boolean on) {
    return new Notices(new SparkConf(false).set(setting, String.valueOf(on)), logged::add);
  }

  private static RankAssignment assignment(Backend backend, int ranks) {
    List<Seat> seats = Collections.nCopies(ranks, new Seat("host", "1", null, 0));
    return new RankAssignment(backend, seats, 1, null, null, null);
  }
}
