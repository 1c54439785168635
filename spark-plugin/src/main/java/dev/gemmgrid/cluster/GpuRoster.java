package dev.gemmgrid.cluster;

import dev.gemmgrid.cluster.Protocol.Verdict;
import dev.gemmgrid.cuda.nccl.NcclRoster;
import dev.gemmgrid.program.Collectives;
import dev.gemmgrid.program.Watch;
import java.util.List;

/** The roster of a rank on a GPU, which NCCL keeps. */
record GpuRoster(NcclRoster nccl) implements Roster {
  @Override
  public boolean canGrow() {
    return NcclRoster.canGrow();
  }

  @Override
  public void bootstrap(List<Greeting> members, int position, Watch watch) {
    nccl.connect(members.get(0).ncclId(), position, members.size(), watch);
  }

  @Override
  public void shrink(List<Integer> lost, Watch watch) {
    nccl.shrink(lost, watch);
  }

  @Override
  public byte[] invitation() {
    return nccl.invitation();
  }

  @Override
  public void grow(List<Greeting> members, int position, Watch watch) {
    nccl.grow(members.get(0).ncclId(), position, members.size(), watch);
  }

  @Override
  public Collectives split(Verdict verdict, Watch watch) {
    StageTerms.Wiring wiring = verdict.membership().wiring();
    return nccl.split(
        verdict.rank(),
        verdict.seats().size(),
        wiring.collectiveSms(),
        wiring.copyEngines(),
        watch);
  }

  @Override
  public void abort() {
    nccl.abort();
  }
}
