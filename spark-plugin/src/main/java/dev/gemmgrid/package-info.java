/**
 * Multiplies large matrices on the GPUs of a Spark cluster. Start with {@link
 * dev.gemmgrid.GridMatrix}. This package and {@code ml} are the public API; the others below it are
 * internal.
 */
package dev.gemmgrid;
