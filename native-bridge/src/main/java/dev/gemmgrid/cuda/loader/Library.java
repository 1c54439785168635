package dev.gemmgrid.cuda.loader;

/** NVIDIA's libraries that gemmgrid uses beside the driver. */
public enum Library {
  RUNTIME("CUDA runtime", "cudart", "cuda_runtime"),
  CUBLAS("cuBLAS", "cublas", "cublas"),
  CUSOLVER("cuSOLVER", "cusolver", "cusolver"),
  NVRTC("NVRTC", "nvrtc", "cuda_nvrtc"),
  NCCL("NCCL", "nccl", "nccl"),
  CUFILE("cuFile", "cufile", "cufile");

  private final String title;
  private final String stem;

  /** Its wheel's folder under {@code nvidia}. From CUDA 13 on, all but NCCL share one instead. */
  final String wheelFolder;

  Library(String title, String stem, String wheelFolder) {
    this.title = title;
    this.stem = stem;
    this.wheelFolder = wheelFolder;
  }

  /** The name that the dynamic linker knows it by, under a major version of CUDA. */
  public String fileName(int cuda) {
    int major =
        switch (this) {
          case NCCL -> 2;
          case CUFILE -> 0;
          case CUSOLVER -> cuda - 1;
          case RUNTIME, CUBLAS, NVRTC -> cuda;
        };
    return "lib" + stem + ".so." + major;
  }

  /** A glob of the files beside it that it opens by name, or the empty string. */
  String companions(int cuda) {
    return switch (this) {
      case CUBLAS -> "libcublasLt.so." + cuda;
      case CUSOLVER -> "libcusolverMg.so." + (cuda - 1);
      case NVRTC -> "libnvrtc-builtins.so." + cuda + ".*";
      case RUNTIME, NCCL, CUFILE -> "";
    };
  }

  @Override
  public String toString() {
    return title;
  }
}
