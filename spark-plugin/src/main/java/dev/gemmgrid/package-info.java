/**
 * Multiplies large matrices on the GPUs of a Spark cluster. Start with {@link
 * dev.gemmgrid.GridMatrix}. This package is the whole public API; those below it are internal.
 */
package dev.gemmgrid;
