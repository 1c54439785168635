/** Arithmetic on the rows of a store, on the host: means, lengths, and what is done with them. */
package dev.gemmgrid.runtime.prepare;
