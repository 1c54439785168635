/** The step that multiplies matrices, on both devices. */
package dev.gemmgrid.kernel.gemm;
