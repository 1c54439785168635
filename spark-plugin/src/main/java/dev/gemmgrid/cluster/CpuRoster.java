package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.cpu.CpuCollectives;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Watch;
import dev.gemmgrid.spark.Blocks;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.storage.BlockManagerId;

/** The roster of a rank on the CPU: the block managers of its members. */
final class CpuRoster implements Roster {
  private final Blocks mail;
  private final List<BlockManagerId> places = new ArrayList<>();

  CpuRoster(Blocks mail) {
    this.mail = mail;
  }

  @Override
  public boolean canGrow() {
    return true;
  }

  @Override
  public void bootstrap(List<Greeting> members, int position, Watch watch) {
    grow(members, position, watch);
  }

  @Override
  public void shrink(List<Integer> lost, Watch watch) {
    lost.stream()
        .sorted(Comparator.reverseOrder())
        .mapToInt(Integer::intValue)
        .forEach(places::remove);
  }

  @Override
  public byte[] invitation() {
    return new byte[0];
  }

  @Override
  public void grow(List<Greeting> members, int position, Watch watch) {
    members.subList(places.size(), members.size()).forEach(member -> places.add(member.place()));
  }

  @Override
  public Collectives split(Verdict verdict, Watch watch) {
    List<BlockManagerId> byRank =
        IntStream.range(0, places.size())
            .mapToObj(rank -> places.get(verdict.positionOf(rank)))
            .toList();
    var transport = new BlockTransport(mail, verdict.membership().epoch(), verdict.rank(), byRank);
    return new CpuCollectives(transport, verdict.rank(), byRank.size());
  }

  @Override
  public void abort() {
    places.clear();
  }
}
