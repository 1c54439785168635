/** The step that selects, transposes and converts cells, on both devices. */
package dev.gemmgrid.kernel.copy;
