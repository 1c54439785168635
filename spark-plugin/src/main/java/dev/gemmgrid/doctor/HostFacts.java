package dev.gemmgrid.doctor;

import dev.gemmgrid.cuda.loader.Cufile;
import dev.gemmgrid.cuda.loader.Gpu;
import dev.gemmgrid.cuda.loader.GpuTraits;
import dev.gemmgrid.cuda.loader.Installation;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What an executor reads on its own machine.
 *
 * @param gpus those that it may use
 * @param driver the NVIDIA driver's version, or the empty string
 * @param whyNoDirectStorage what the host lacks for GPUDirect Storage, or the empty string
 * @param variables of its environment, those that steer CUDA and NCCL
 */
record HostFacts(
    Installation installation,
    List<GpuTraits> gpus,
    String driver,
    NvidiaSmi smi,
    Network network,
    SharedMemory sharedMemory,
    String whyNoDirectStorage,
    Map<String, String> variables)
    implements Serializable {

  /** {@code /dev/shm}; of size 0 if there is none. */
  record SharedMemory(long totalBytes, long freeBytes) implements Serializable {}

  static HostFacts here(List<Gpu> gpus) {
    Installation installation = Installation.here();
    return read(
        installation,
        gpus.stream().map(GpuTraits::of).toList(),
        installation.hasDriver() ? NvidiaSmi.ask() : NvidiaSmi.SILENT,
        new SystemFiles(Path.of("/")),
        Network.interfacesHere(),
        System.getenv());
  }

  static HostFacts read(
      Installation installation,
      List<GpuTraits> gpus,
      NvidiaSmi smi,
      SystemFiles files,
      List<Network.Interface> interfaces,
      Map<String, String> environment) {
    Map<String, String> variables = new TreeMap<>(environment);
    variables.keySet().removeIf(name -> !name.matches("NCCL_.*|CUDA_VISIBLE_DEVICES|CUDA_MPS_.*"));
    return new HostFacts(
        installation,
        gpus,
        files.find("proc/driver/nvidia/version", "NVRM.* (\\d{3}\\.[\\d.]+) ").orElse(smi.driver()),
        smi,
        Network.read(files, interfaces),
        new SharedMemory(
            files.file("dev/shm").getTotalSpace(), files.file("dev/shm").getUsableSpace()),
        Cufile.whyNotDirect(files.root()).orElse(""),
        variables);
  }

  String variable(String name) {
    return variables.getOrDefault(name, "");
  }

  List<String> ncclInterfaces() {
    return network.ncclInterfaces(variable("NCCL_SOCKET_IFNAME"));
  }

  /** Whether its network cards can reach its GPUs' memory. */
  boolean hasGpuDirectRdma() {
    return network.hasRdma()
        && !gpus.isEmpty()
        && gpus.stream().allMatch(gpu -> gpu.rdma() && (gpu.dmaBuf() || network.peerMemory()));
  }
}
