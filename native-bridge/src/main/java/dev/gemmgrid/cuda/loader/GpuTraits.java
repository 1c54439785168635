package dev.gemmgrid.cuda.loader;

import static dev.gemmgrid.cuda.loader.GpuProbe.attribute;
import static dev.gemmgrid.cuda.loader.GpuProbe.device;
import static org.bytedeco.cuda.global.cudart.CUDA_SUCCESS;
import static org.bytedeco.cuda.global.cudart.CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
import static org.bytedeco.cuda.global.cudart.CU_COMPUTEMODE_PROHIBITED;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED;
import static org.bytedeco.cuda.global.cudart.CU_DEVICE_ATTRIBUTE_MPS_ENABLED;
import static org.bytedeco.cuda.global.cudart.cuDeviceCanAccessPeer;

import java.io.Serializable;

/**
 * What the driver says that a GPU can do.
 *
 * @param capability its compute capability, such as 9.0
 * @param mps whether this process reaches it through the Multi-Process Service
 * @param rdma whether network cards may read its memory
 * @param dmaBuf whether they may do so without the kernel module nvidia-peermem
 * @param peers how many of the other visible GPUs it reaches by GPUDirect P2P
 * @param others how many other GPUs are visible
 */
public record GpuTraits(
    Gpu gpu,
    String capability,
    Mode mode,
    boolean mps,
    boolean rdma,
    boolean dmaBuf,
    int peers,
    int others)
    implements Serializable {

  /** How many processes may use a GPU. */
  public enum Mode {
    SHARED,
    EXCLUSIVE,
    PROHIBITED
  }

  /** Of one of {@link Gpus#visible}. It creates no CUDA context. */
  public static GpuTraits of(Gpu gpu) {
    int device = device(gpu);
    int capability = GpuProbe.capability(gpu);
    return new GpuTraits(
        gpu,
        capability / 10 + "." + capability % 10,
        switch (attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)) {
          case CU_COMPUTEMODE_EXCLUSIVE_PROCESS -> Mode.EXCLUSIVE;
          case CU_COMPUTEMODE_PROHIBITED -> Mode.PROHIBITED;
          default -> Mode.SHARED;
        },
        attribute(device, CU_DEVICE_ATTRIBUTE_MPS_ENABLED) == 1,
        attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED) == 1,
        attribute(device, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED) == 1,
        (int) Gpus.visible().stream().filter(other -> reaches(gpu, other)).count(),
        Gpus.visible().size() - 1);
  }

  private static boolean reaches(Gpu gpu, Gpu other) {
    int[] can = new int[1];
    return !gpu.equals(other)
        && cuDeviceCanAccessPeer(can, device(gpu), device(other)) == CUDA_SUCCESS
        && can[0] == 1;
  }
}
