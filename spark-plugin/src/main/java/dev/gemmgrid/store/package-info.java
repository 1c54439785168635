/** Matrices in slabs on the executors, and the handles that name them. Internal. */
package dev.gemmgrid.store;
