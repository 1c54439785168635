/** Compiles, loads and launches kernels of our own. */
package dev.gemmgrid.cuda.nvrtc;
