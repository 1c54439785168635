/** A GPU's memory, and the pinned memory through which cells reach it. */
package dev.gemmgrid.cuda.memory;
