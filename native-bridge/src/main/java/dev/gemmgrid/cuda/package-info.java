/**
 * The device and the collectives on NVIDIA GPUs: cuBLASLt, NCCL and NVRTC through JavaCPP. It calls
 * only what the CUDA 12 and CUDA 13 presets share. Internal.
 */
package dev.gemmgrid.cuda;
