/** Finds and loads NVIDIA's libraries and the GPUs, and has what any call to them needs. */
package dev.gemmgrid.cuda.loader;
