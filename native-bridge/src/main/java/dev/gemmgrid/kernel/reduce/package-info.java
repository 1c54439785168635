/** The steps that tally rows or columns and merge tallies, on both devices. */
package dev.gemmgrid.kernel.reduce;
