package dev.gemmgrid.doctor;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmgrid.cuda.loader.Library;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads folders laid out as {@code /sys} and {@code /proc} are. */
class HostFactsTest {
  private final FakeExecutor executor = new FakeExecutor(1);

  @TempDir Path root;

  @Test
  void showsAllThatAHostTells() throws IOException {
    write(
        "proc/driver/nvidia/version",
        "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  580.95.05  Release Build\nGCC version:  gcc version 13.3.0 (Ubuntu)");
    write(
        "proc/self/limits",
        "Max locked memory         8388608              8388608              bytes");
    write("sys/module/nvidia_peermem/version", "580.95.05");
    for (String card : List.of("mlx5_0", "mlx5_1")) {
      String port = "sys/class/infiniband/" + card + "/ports/1/";
      write(port + "link_layer", "InfiniBand");
      write(port + "rate", "400 Gb/sec (4X NDR)");
      write(port + "state", card.endsWith("0") ? "4: ACTIVE" : "1: DOWN");
    }
    executor.dmaBuf = false;
    HostFacts host =
        read(
            NvidiaSmi.parse(
                List.of(
                    "GPU-a1, 580.95.05, 80000", "GPU-b1, 580.95.05, [Insufficient Permissions]"),
                List.of(
                    "GPU 0: NVIDIA H100 (UUID: GPU-a1)",
                    "\t Link 0: 26.562 GB/s",
                    "\t Link 1: <inactive>",
                    "GPU 1: NVIDIA H100 (UUID: GPU-b1)",
                    "NVML: Unable to retrieve NVLink information as all links are inActive")));

    assertEquals(8 << 20, host.network().lockableBytes());
    assertEquals(
        """
        Executor 1 on 192.0.2.1: 8 cores, 8 task slots
          GPU 0           GPU-a1
                          NVIDIA H100, capability 9.0, 85.0 GB with 83.9 GB free
                          no MIG, no MPS, 1 of 2 NVLinks up, P2P to 1 of 1 GPU
                          planned with fp64 57.0, fp32 51.3, fp16 684.0 TFLOP/s, memory at 2.5 TB/s, PCIe at 51.2 GB/s
          GPU 1           GPU-b1
                          NVIDIA H100, capability 9.0, 85.0 GB
                          no MIG, no MPS, no NVLink reported, P2P to 1 of 1 GPU
                          planned with fp64 57.0, fp32 51.3, fp16 684.0 TFLOP/s, memory at 2.5 TB/s, PCIe at 51.2 GB/s
          driver          580.95.05
          jar             for CUDA 13
          CUDA runtime    13.0, /opt/env/lib/libcudart.so.13 (conda)
          cuBLAS          13.0, /opt/env/lib/libcublas.so.13 (conda)
          cuSOLVER        13.0, /opt/env/lib/libcusolver.so.12 (conda)
          NVRTC           13.0, /opt/env/lib/libnvrtc.so.13 (conda)
          NCCL            2.28.9, /opt/env/lib/libnccl.so.2 (conda)
          cuFile          /opt/env/lib/libcufile.so.0 (conda)
                          no GPUDirect Storage, since the kernel module nvidia-fs is not loaded
          interfaces      lo 127.0.0.1, docker0 198.51.100.1, eth0 192.0.2.1
          NCCL's choice   eth0
          GPUDirect RDMA  yes
          RDMA ports      mlx5_0:1 InfiniBand 400 Gb/sec (4X NDR), mlx5_1:1 InfiniBand down
          /dev/shm        none
          environment     NCCL_DEBUG=WARN""",
        String.join("\n", FactSheet.of(executor.reply().member(), host)));
  }

  @Test
  void aContainerThatHidesAllFallsBackOnNvidiaSmi() throws IOException {
    write(
        "proc/self/limits",
        "Max locked memory         unlimited            unlimited            bytes");
    HostFacts host = read(NvidiaSmi.parse(List.of("GPU-a1, 535.54.03, 100"), List.of()));
    assertEquals("535.54.03", host.driver());
    assertEquals(Long.MAX_VALUE, host.network().lockableBytes());
    assertFalse(host.hasGpuDirectRdma());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "''|[ib0]",
        "eth,lo|[lo, eth0]",
        "=eth0|[eth0]",
        "^lo,docker|[eth0, ib0]",
        "^=lo,eth|[docker0, eth0, ib0]"
      })
  void followsNcclsRulesForInterfaces(String setting, String taken) {
    executor.interfaces.add(new Network.Interface("ib0", List.of("203.0.113.1")));
    assertEquals(taken, executor.reply().answer().network().ncclInterfaces(setting).toString());
  }

  @Test
  void aWrongProductIsPinnedToItsFirstCell() {
    double[][] expected = {{1, 2}, {3, 4}};
    assertEquals("", TrialProducts.difference(new double[][] {{1, 2}, {3, 4}}, expected));
    assertEquals(
        "cell (1, 0) is NaN and not 3.0",
        TrialProducts.difference(new double[][] {{1, 2}, {Double.NaN, 5}}, expected));
  }

  @Test
  void directStorageNeedsTheModuleItsDevicesAndUdev() throws IOException {
    assertSheetHas("no GPUDirect Storage, since the kernel module nvidia-fs is not loaded");
    write("proc/driver/nvidia-fs/version", "2.26");
    assertSheetHas("no GPUDirect Storage, since there is no /dev/nvidia-fs0");
    write("dev/nvidia-fs0", "");
    assertSheetHas("no GPUDirect Storage, since there is no /run/udev");
    write("run/udev/control", "");
    assertSheetHas("GPUDirect Storage is there");
    executor.lacks(Library.CUFILE);
    assertSheetHas("no GPUDirect Storage, since cuFile is not installed");
  }

  private void assertSheetHas(String words) {
    String sheet = FactSheet.of(executor.reply().member(), read(NvidiaSmi.SILENT)).toString();
    assertTrue(sheet.contains(words), sheet);
  }

  private HostFacts read(NvidiaSmi smi) {
    HostFacts fake = executor.reply().answer();
    return HostFacts.read(
        fake.installation(),
        fake.gpus(),
        smi,
        new SystemFiles(root),
        executor.interfaces,
        Map.of("NCCL_DEBUG", "WARN", "HOME", "/home/spark"));
  }

  private void write(String name, String text) throws IOException {
    Files.createDirectories(root.resolve(name).getParent());
    Files.writeString(root.resolve(name), text + "\n");
  }
}
