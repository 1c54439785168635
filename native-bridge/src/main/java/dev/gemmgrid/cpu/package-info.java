/**
 * The device and the collectives on Java arrays and netlib BLAS, for machines with no GPU.
 * Internal.
 */
package dev.gemmgrid.cpu;
