package dev.gemmgrid.doctor;

import dev.gemmgrid.cluster.Census;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.GpuTraits;
import dev.gemmgrid.cuda.loader.Installation;
import dev.gemmgrid.cuda.loader.Library;
import dev.gemmgrid.cuda.loader.Toolkit;
import dev.gemmgrid.program.GpuSpec;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A healthy executor with two GPUs on a host of its own, until a test changes its fields. */
final class FakeExecutor {
  final String id;
  String host;
  int slots = 8;
  List<String> addresses = List.of();
  String whyNoGpu = "";
  boolean hasDriver = true;
  String driver = "580.95.05";
  List<String> uuids;
  GpuTraits.Mode mode = GpuTraits.Mode.SHARED;
  boolean mps;
  boolean dmaBuf = true;
  int peers = 1;
  long sharedBytes = 8L << 30;
  long lockableBytes = Long.MAX_VALUE;
  List<Toolkit.Mismatch> mismatches = List.of();
  NvidiaSmi smi = NvidiaSmi.SILENT;
  List<Network.RdmaPort> ports = List.of();
  final List<Network.Interface> interfaces = new ArrayList<>();
  final Map<String, String> variables = new HashMap<>();
  private final Map<Library, Installation.Part> libraries = new EnumMap<>(Library.class);

  FakeExecutor(int number) {
    id = Integer.toString(number);
    host = "192.0.2." + number;
    uuids = List.of("GPU-a" + number, "GPU-b" + number);
    interfaces.add(new Network.Interface("lo", List.of("127.0.0.1")));
    interfaces.add(new Network.Interface("docker0", List.of("198.51.100.1")));
    interfaces.add(new Network.Interface("eth0", List.of(host)));
    for (Library library : Library.values()) {
      has(library, library == Library.NCCL ? "2.28.9" : "13.0");
    }
  }

  void has(Library library, String version) {
    String place = "/opt/env/lib/" + library.fileName(13) + " (conda)";
    libraries.put(library, new Installation.Part(library, version, place, ""));
  }

  void lacks(Library library) {
    String fault = library.fileName(13) + " was not found";
    libraries.put(library, new Installation.Part(library, "", "", fault));
  }

  void hasNoGpu(String why) {
    uuids = List.of();
    whyNoGpu = why;
  }

  Census.Reply<HostFacts> reply() {
    List<GpuTraits> gpus = new ArrayList<>();
    for (String uuid : uuids) {
      var gpu = new Gpu(gpus.size(), uuid, "NVIDIA H100", 85_000_000_000L, GpuSpec.H100);
      gpus.add(new GpuTraits(gpu, "9.0", mode, mps, true, dmaBuf, peers, uuids.size() - 1));
    }
    return new Census.Reply<>(
        new Census.Member(id, host, 8, slots, addresses, whyNoGpu),
        new HostFacts(
            new Installation(13, hasDriver, List.copyOf(libraries.values()), mismatches),
            gpus,
            driver,
            smi,
            new Network(interfaces, ports, false, lockableBytes),
            new HostFacts.SharedMemory(sharedBytes, sharedBytes),
            "",
            variables));
  }
}
