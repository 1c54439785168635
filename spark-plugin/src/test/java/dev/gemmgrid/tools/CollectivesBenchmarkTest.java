package dev.gemmgrid.tools;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.GemmGridException;
import dev.gemmgrid.GridMatrix;
import dev.gemmgrid.LocalSpark;
import dev.gemmgrid.cpu.CpuDevice;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Group;
import dev.gemmgrid.program.Meeting;
import dev.gemmgrid.program.Op;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.program.Workspace;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CollectivesBenchmarkTest {
  private static final Map<String, String> TWO_RANKS = Map.of("backend", "cpu", "ranks", "2");

  @Test
  void twoRanksGiveATableAndAProfileThatPlansUse(@TempDir Path folder) throws IOException {
    new CollectivesBenchmark(LocalSpark.session(), TWO_RANKS, folder.toString(), false)
        .run(2048L, 2);

    List<String> rows = Files.readAllLines(folder.resolve("collectives.csv"));
    assertEquals(1 + 4 * 5, rows.size());
    assertTrue(rows.get(1).startsWith("all-reduce,default,8,"), rows.get(1));
    assertTrue(rows.get(20).startsWith("broadcast,default,2048,"), rows.get(20));
    assertTrue(Files.readString(folder.resolve("collectives.svg")).contains("2 ranks on CPU"));

    String profile = folder.resolve("profile.json").toString();
    GridMatrix a = GridMatrix.random(LocalSpark.session(), 8, 8, 1);
    String plan = a.multiply(a).option("backend", "cpu").option("profile", profile).explainString();
    assertTrue(plan.contains("profile:   " + profile), plan);
    assertThrows(
        GemmGridException.class,
        () -> new CollectivesBenchmark(LocalSpark.session(), TWO_RANKS, folder.toString(), false));
  }

  @ParameterizedTest
  @EnumSource(Collective.class)
  void aCollectiveThatMovesNothingIsCaught(Collective collective) {
    var trial = new Trial(collective, Group.everyone(2), 1, 16);
    var watch = new Watch(Duration.ofMinutes(1), () -> {});
    var failure =
        assertThrows(
            GemmGridException.class,
            () -> trial.seconds(1, new CpuDevice(1), new Idle(), Meeting.ALONE, watch));
    assertTrue(String.valueOf(failure.getMessage()).contains("of 64 bytes gave a wrong value"));
  }

  @Test
  void busBandwidthIsThatOfNcclTests() {
    assertEquals(
        List.of(750.0, 375.0, 375.0, 500.0),
        List.of(Collective.values()).stream()
            .map(
                collective ->
                    new Sample(collective, NcclAlgorithm.DEFAULT, 4, 1000, 2).busBandwidth())
            .toList());
  }

  @Test
  void onlyAClearWinnerIsRecommended() {
    List<Sample> samples = new ArrayList<>();
    for (Collective collective : Collective.values()) {
      samples.add(new Sample(collective, NcclAlgorithm.DEFAULT, 4, 1024, 1));
      samples.add(new Sample(collective, NcclAlgorithm.RING, 4, 1024, 0.98));
    }
    assertTrue(Advice.of(samples).contains("leave NCCL_ALGO unset"));
    samples.add(new Sample(Collective.ALL_REDUCE, NcclAlgorithm.TREE, 4, 1024, 0.8));
    assertTrue(Advice.of(samples).endsWith("NCCL_ALGO=allreduce:tree'"));
    samples.add(new Sample(Collective.ALL_GATHER, NcclAlgorithm.NVLS, 4, 1024, 0.8));
    assertTrue(Advice.of(samples).endsWith("NCCL_ALGO=allreduce:tree;allgather:nvls,nvlstree'"));
  }

  @Test
  void thePlotEscapesItsText() throws Exception {
    String title = "<GPU> & 'friends'";
    var svg = new ByteArrayOutputStream();
    new Plot(title, List.of(new Sample(Collective.BROADCAST, NcclAlgorithm.RING, 2, 8, 1e-5)))
        .writeTo(svg);
    var parsers = DocumentBuilderFactory.newInstance();
    parsers.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
    var parsed = parsers.newDocumentBuilder().parse(new ByteArrayInputStream(svg.toByteArray()));
    assertEquals(title, parsed.getElementsByTagName("text").item(0).getTextContent());
  }

  private static final class Idle implements Collectives {
    @Override
    public void prepare(List<Group> groups, Workspace workspace, Watch watch) {}

    @Override
    public void start(Op.Communication op, Workspace workspace, Watch watch) {}

    @Override
    public void check() {}

    @Override
    public void abort() {}
  }
}
