/** The step that keeps each query's best matches, on both devices. */
package dev.gemmgrid.kernel.keepbest;
