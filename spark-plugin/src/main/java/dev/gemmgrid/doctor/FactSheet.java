package dev.gemmgrid.doctor;

import static java.util.stream.Collectors.joining;

import dev.gemmgrid.cluster.Census.Member;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.GpuTraits;
import dev.gemmgrid.cuda.loader.Installation;
import dev.gemmgrid.cuda.loader.Library;
import dev.gemmgrid.layout.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** One executor's facts, as lines for people. */
final class FactSheet {
  private final HostFacts host;
  private final List<String> lines = new ArrayList<>();

  private FactSheet(HostFacts host) {
    this.host = host;
  }

  static List<String> of(Member member, HostFacts host) {
    var sheet = new FactSheet(host);
    sheet.lines.add(
        "Executor %s on %s: %s, %s"
            .formatted(
                member.id(),
                member.host(),
                count(member.cores(), "core"),
                count(member.slots(), "task slot")));
    if (host.gpus().isEmpty()) {
      sheet.add("GPU", "none: " + member.whyNoGpu());
    }
    host.gpus().forEach(sheet::gpu);
    sheet.software();
    sheet.network();
    return sheet.lines;
  }

  static String line(String label, String text) {
    return "  %-15s %s".formatted(label, text);
  }

  static String count(int number, String thing) {
    return number + " " + thing + (number == 1 ? "" : "s");
  }

  private void gpu(GpuTraits traits) {
    Gpu gpu = traits.gpu();
    Long free = host.smi().freeBytes().get(gpu.uuid());
    NvidiaSmi.Links links = host.smi().nvlinks().get(gpu.uuid());
    add("GPU " + gpu.ordinal(), gpu.uuid());
    add(
        "",
        "%s, capability %s, %s%s"
            .formatted(
                gpu.name(),
                traits.capability(),
                Sizes.bytes((double) gpu.totalBytes()),
                free == null ? "" : " with " + Sizes.bytes(free.doubleValue()) + " free"));
    add(
        "",
        String.join(
            ", ",
            gpu.isMigSlice() ? "a MIG slice" : "no MIG",
            traits.mps() ? "under MPS" : "no MPS",
            links == null || links.all() == 0
                ? "no NVLink reported"
                : links.up() + " of " + links.all() + " NVLinks up",
            traits.others() == 0
                ? "no other GPU for P2P"
                : "P2P to " + traits.peers() + " of " + count(traits.others(), "GPU")));
    GpuRates.lines(gpu.spec()).forEach(line -> add("", line));
  }

  private void software() {
    Installation installation = host.installation();
    if (installation.hasDriver()) {
      add("driver", host.driver().isEmpty() ? "version unknown" : host.driver());
    }
    add("jar", "for CUDA " + installation.cuda());
    for (Installation.Part part : installation.libraries()) {
      if (part.library() == Library.CUFILE) {
        cufile(part);
        continue;
      }
      String place =
          !part.place().isEmpty()
              ? part.place()
              : part.version().isEmpty() ? "not found" : "on the dynamic linker's path";
      add(
          part.library().toString(),
          part.version().isEmpty() ? place : part.version() + ", " + place);
    }
  }

  /** Nothing needs it, and the doctor does not load it. */
  private void cufile(Installation.Part part) {
    String obstacle =
        part.place().isEmpty() ? "cuFile is not installed" : host.whyNoDirectStorage();
    add("cuFile", part.place().isEmpty() ? "none" : part.place());
    add(
        "",
        obstacle.isEmpty()
            ? "GPUDirect Storage is there; spark.gemmgrid.gpudirect-storage=if-supported takes it"
            : "no GPUDirect Storage, since " + obstacle);
  }

  private void network() {
    Network network = host.network();
    add(
        "interfaces",
        network.interfaces().stream()
            .map(link -> link.name() + " " + String.join(" ", link.addresses())));
    if (!host.gpus().isEmpty()) {
      add("NCCL's choice", host.ncclInterfaces().stream());
      add("GPUDirect RDMA", host.hasGpuDirectRdma() ? "yes" : "no");
    }
    add(
        "RDMA ports",
        network.rdmaPorts().stream()
            .map(
                port ->
                    port.name()
                        + " "
                        + port.kind()
                        + " "
                        + (port.active() ? port.rate() : "down")));
    HostFacts.SharedMemory shared = host.sharedMemory();
    add(
        "/dev/shm",
        shared.totalBytes() == 0
            ? "none"
            : "%s with %s free"
                .formatted(
                    Sizes.bytes((double) shared.totalBytes()),
                    Sizes.bytes((double) shared.freeBytes())));
    host.variables().forEach((name, value) -> add("environment", name + "=" + value));
  }

  private void add(String label, Stream<String> items) {
    String text = items.collect(joining(", "));
    add(label, text.isEmpty() ? "none" : text);
  }

  private void add(String label, String text) {
    lines.add(line(label, text));
  }
}
