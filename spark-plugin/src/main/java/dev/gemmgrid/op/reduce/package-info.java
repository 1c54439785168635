/** The running tallies of a reduction, and how those of the ranks are merged. Internal. */
package dev.gemmgrid.op.reduce;
