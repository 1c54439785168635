package dev.gemmgrid.doctor;

import static dev.gemmgrid.doctor.FindingList.Severity.PROBLEM;
import static dev.gemmgrid.doctor.FindingList.Severity.WARNING;
import static java.util.stream.Collectors.joining;

import dev.gemmgrid.cluster.Census.Member;
import dev.gemmgrid.cluster.Census.Reply;
import dev.gemmgrid.cuda.loader.GpuTraits;
import dev.gemmgrid.cuda.loader.Installation;
import dev.gemmgrid.cuda.loader.Library;
import dev.gemmgrid.layout.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What would stop or slow NCCL between one executor's GPUs and the others. */
record LinkFindings(Member member, HostFacts host, FindingList findings) {
  private static final long LEAST_SHARED_BYTES = 256 << 20;
  private static final long LEAST_LOCKABLE_BYTES = 1L << 30;

  static void addAll(Fleet fleet, FindingList findings) {
    if (!fleet.usesNccl()) {
      return;
    }
    versions(fleet, findings);
    for (Reply<HostFacts> executor : fleet.withGpus()) {
      var own = new LinkFindings(executor.member(), executor.answer(), findings);
      own.interfaces(fleet.spansHosts());
      if (fleet.gpuCountOn(executor.member().host()) > 1) {
        own.sharedMemory();
        own.host.gpus().forEach(own::peers);
      }
      if (fleet.spansHosts() && !own.host.network().rdmaPorts().isEmpty()) {
        own.rdma();
      }
    }
  }

  private static void versions(Fleet fleet, FindingList findings) {
    Map<String, List<String>> executors = new TreeMap<>();
    for (Reply<HostFacts> executor : fleet.withGpus()) {
      for (Installation.Part part : executor.answer().installation().libraries()) {
        if (part.library() == Library.NCCL && !part.version().isEmpty()) {
          executors
              .computeIfAbsent(part.version(), key -> new ArrayList<>())
              .add(executor.member().id());
        }
      }
    }
    if (executors.size() > 1) {
      findings.add(
          PROBLEM,
          executors.entrySet().stream()
              .map(entry -> entry.getKey() + " on " + String.join(", ", entry.getValue()))
              .collect(joining("; ", "The executors' versions of NCCL differ: ", "")),
          "Install the same one everywhere.");
    }
  }

  private void interfaces(boolean spansHosts) {
    String setting = host.variable("NCCL_SOCKET_IFNAME");
    List<String> taken = host.ncclInterfaces();
    String remedy =
        host.network().interfaces().stream()
            .filter(link -> link.addresses().contains(member.host()))
            .map(link -> "to " + link.name() + ", which Spark uses.")
            .findFirst()
            .orElse("to the interface that the hosts share.");
    remedy = "Set spark.executorEnv.NCCL_SOCKET_IFNAME " + remedy;
    if (taken.isEmpty() && !host.network().interfaces().isEmpty()) {
      findings.add(
          PROBLEM, member, "NCCL_SOCKET_IFNAME=" + setting + " matches no interface", remedy);
    } else if (spansHosts && taken.equals(List.of("lo"))) {
      findings.add(PROBLEM, member, "NCCL would use lo, which no other host reaches", remedy);
    } else if (spansHosts
        && setting.isEmpty()
        && taken.size() > 1
        && !taken.get(0).startsWith("ib")) {
      findings.add(
          WARNING,
          member,
          "NCCL may use any of %s, and hangs on one that other hosts do not reach"
              .formatted(String.join(", ", taken)),
          remedy);
    }
  }

  private void sharedMemory() {
    long free = host.sharedMemory().freeBytes();
    if (free < LEAST_SHARED_BYTES && !host.variable("NCCL_SHM_DISABLE").equals("1")) {
      findings.add(
          WARNING,
          member,
          "/dev/shm has %s free, and NCCL may need more".formatted(Sizes.bytes((double) free)),
          "Mount a larger one (with Docker, --shm-size=1g), or set spark.executorEnv.NCCL_SHM_DISABLE=1.");
    }
  }

  private void peers(GpuTraits gpu) {
    NvidiaSmi.Links links = host.smi().nvlinks().get(gpu.gpu().uuid());
    if (links != null && links.up() > 0 && links.up() < links.all()) {
      findings.add(
          WARNING,
          member,
          "%d of the %d NVLinks of %s are down"
              .formatted(links.all() - links.up(), links.all(), gpu.gpu().uuid()),
          "Check its bridges or, with NVSwitch, that nvidia-fabricmanager runs.");
    }
    if (gpu.peers() < gpu.others()) {
      findings.add(
          WARNING,
          member,
          "some GPUs have no GPUDirect P2P, so their traffic goes through host memory",
          "See nvidia-smi topo -p2p r, and save a profile with bench collectives so that plans allow for it.");
    }
  }

  private void rdma() {
    Network network = host.network();
    if (!network.hasRdma()) {
      findings.add(
          WARNING,
          member,
          "no RDMA port is active, so NCCL uses sockets",
          "Check the cables and the subnet manager, with ibstat.");
      return;
    }
    if (!host.hasGpuDirectRdma()) {
      findings.add(
          WARNING,
          member,
          "there is no GPUDirect RDMA, so traffic between hosts goes through host memory",
          "Load the kernel module nvidia-peermem, or use NVIDIA's open kernel driver.");
    }
    if (network.lockableBytes() < LEAST_LOCKABLE_BYTES) {
      findings.add(
          WARNING,
          member,
          "only %s of memory may be locked, and RDMA may need more"
              .formatted(Sizes.bytes((double) network.lockableBytes())),
          "Start the executors under ulimit -l unlimited (with Docker, --ulimit memlock=-1).");
    }
  }
}
